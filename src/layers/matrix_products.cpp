#include "layers/matrix_products.hpp"

#include <utility>
#include <vector>

#include "backend/copies.hpp"
#include "backend/matrix_form.hpp"

namespace tesseral {
namespace {

constexpr Index tile_side = 256;
constexpr Index ones_count = Index{1} << 15;
constexpr Index longest_side = Index{1} << 30;

template <class T>
Memory upload_ones(Backend& backend) {
  const std::vector<T> ones(ones_count, 1);
  return upload(backend, {ones.data(), {ones_count}});
}

/// Calls `visit(a, b)` with matrices [samples, features] that together cover two activations of the same samples.
/// The samples are the longest run of dimensions that both views step through evenly.
template <class AnyView, class Visit>
void for_each_matrix(const ConstView& a, const AnyView& b, int dim, const Visit& visit) {
  struct Axis {
    Index extent = 1;
    Index a_stride = 0;
    Index b_stride = 0;
  };
  std::array<Axis, Shape::max_size> axes{};
  int count = 0;
  for (int i = 0; i < a.ndim(); ++i) {
    if (i != dim && a.shape()[i] == 0) return;
    if (i == dim || a.shape()[i] == 1) continue;
    const Axis axis{a.shape()[i], a.strides()[i], b.strides()[i]};
    const bool joins = count > 0 && axes[count - 1].a_stride == axis.a_stride * axis.extent &&
                       axes[count - 1].b_stride == axis.b_stride * axis.extent;
    if (joins) {
      axes[count - 1] = {axes[count - 1].extent * axis.extent, axis.a_stride, axis.b_stride};
    } else {
      axes[count++] = axis;
    }
  }
  // An axis along which a GEMM can run in place beats a longer one.
  const auto merit = [&](const Axis& axis) {
    const bool in_place =
        (a.strides()[dim] == 1 || axis.a_stride == 1) && (b.strides()[dim] == 1 || axis.b_stride == 1);
    return std::pair(in_place && axis.extent >= 16, axis.extent);
  };
  std::swap(axes[0], *std::ranges::max_element(axes, {}, merit));
  Index matrices = 1;
  for (int i = 1; i < count; ++i) matrices *= axes[i].extent;
  for (Index matrix = 0; matrix < matrices; ++matrix) {
    const auto pick = [&]<class Picked>(const Picked& view, Index Axis::* stride) {
      Index offset = 0;
      Index rest = matrix;
      for (int i = count - 1; i > 0; rest /= axes[i--].extent) offset += rest % axes[i].extent * (axes[i].*stride);
      using Byte = std::conditional_t<std::is_same_v<Picked, View>, std::byte, const std::byte>;
      Byte* first = static_cast<Byte*>(view.data()) + (view.shape()[dim] > 0 ? offset * size_of(view.dtype()) : 0);
      return Picked(first, view.dtype(), {axes[0].extent, view.shape()[dim]}, {axes[0].*stride, view.strides()[dim]},
                    view.device());
    };
    visit(pick(a, &Axis::a_stride), pick(b, &Axis::b_stride));
  }
}

}  // namespace

MatrixProducts::MatrixProducts(std::shared_ptr<Backend> backend, DType dtype)
    : backend_(std::move(backend)),
      dtype_(dtype),
      tiles_(backend_->allocate(3 * tile_side * tile_side * size_of(dtype))),
      ones_(dtype == DType::f32 ? upload_ones<float>(*backend_) : upload_ones<double>(*backend_)) {}

View MatrixProducts::tile(int index, const Shape& shape) const {
  return {tiles_.get() + index * tile_side * tile_side * size_of(dtype_), dtype_, shape, backend_->device()};
}

void MatrixProducts::multiply(const ConstView& a, const ConstView& b, const View& c, bool accumulate, Stream stream) {
  if (c.shape().elements() == 0) return;
  if (a.shape()[1] == 0 && !accumulate) backend_->zero(c, stream);
  const std::array<bool, 3> staged{!matrix_form(a), !matrix_form(b), !matrix_form(c)};
  // Only the sides of a staged matrix are cut to the tile.
  const auto side = [&](int first, int second) { return staged[first] || staged[second] ? tile_side : longest_side; };
  const auto block = [](const auto& matrix, Range rows, Range columns) {
    return slice_of(slice_of(matrix, 0, rows), 1, columns);
  };
  const auto operand = [&]<class AnyView>(int index, const AnyView& part, bool read) -> AnyView {
    if (!staged[index]) return part;
    if (read) backend_->copy(part, tile(index, part.shape()), stream);
    return tile(index, part.shape());
  };
  if (a.shape()[1] == 0) return;
  for_each_batch(c.shape()[0], side(0, 2), [&](Range rows) {
    for_each_batch(c.shape()[1], side(1, 2), [&](Range columns) {
      const View result = operand(2, block(c, rows, columns), accumulate);
      for_each_batch(a.shape()[1], side(0, 1), [&](Range inner) {
        backend_->gemm(operand(0, block(a, rows, inner), true), operand(1, block(b, inner, columns), true), result,
                       accumulate || inner.begin > 0, stream);
      });
      if (staged[2]) backend_->copy(result, block(c, rows, columns), stream);
    });
  });
}

void MatrixProducts::apply(const ConstView& activations, const ConstView& matrix, const View& result, int dim,
                           bool accumulate, Stream stream) {
  for_each_matrix(activations, result, dim,
                  [&](const ConstView& in, const View& out) { multiply(in, matrix, out, accumulate, stream); });
}

void MatrixProducts::correlate(const ConstView& a, const ConstView& b, const View& result, int dim, bool accumulate,
                               Stream stream) {
  for_each_matrix(a, b, dim, [&](const ConstView& left, const ConstView& right) {
    multiply(left.transposed(0, 1), right, result, std::exchange(accumulate, true), stream);
  });
  // There were no samples.
  if (!accumulate) backend_->zero(result, stream);
}

void MatrixProducts::sum_samples(const ConstView& a, const View& result, int dim, bool accumulate, Stream stream) {
  const View row(result.data(), dtype_, {1, result.shape()[0]}, {0, result.strides()[0]}, result.device());
  for_each_matrix(a, a, dim, [&](const ConstView& matrix, const ConstView&) {
    for_each_batch(matrix.shape()[0], ones_count, [&](Range samples) {
      multiply({ones_.get(), dtype_, {1, samples.size()}, backend_->device()}, slice_of(matrix, 0, samples), row,
               std::exchange(accumulate, true), stream);
    });
  });
  if (!accumulate) backend_->zero(result, stream);
}

}  // namespace tesseral
