#include "layers/matrix_products.hpp"

#include <utility>
#include <vector>

#include "backend/copies.hpp"
#include "backend/matrix_form.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

constexpr Index ones_count = Index{1} << 15;
constexpr Index longest_side = Index{1} << 30;

bool runs_down(const ConstView& matrix) {
  return matrix.shape()[0] > 1 &&
         (matrix.shape()[1] == 1 || std::abs(matrix.strides()[0]) < std::abs(matrix.strides()[1]));
}

Memory upload_ones(Backend& backend, DType dtype) {
  return with_float_type(dtype, [&]<class T>(T) {
    const std::vector<T> ones(ones_count, T(1));
    return upload(backend, {ones.data(), {ones_count}});
  });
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

MatrixProducts::MatrixProducts(std::shared_ptr<Backend> backend, DType dtype, bool allow_tf32)
    : backend_(std::move(backend)),
      dtype_(dtype),
      allow_tf32_(allow_tf32),
      // A narrow operand is widened once for each tile of the result, so these tiles are larger.
      tile_side_(accumulation_of(dtype) == dtype ? 256 : 512),
      tiles_(backend_->allocate(3 * tile_side_ * tile_side_ * size_of(accumulation_of(dtype)))),
      ones_(upload_ones(*backend_, dtype)) {}

/// Room for a part of a, b or c, which runs the way that the part does.
View MatrixProducts::tile(int index, DType dtype, const ConstView& like) const {
  const Shape& shape = like.shape();
  return {tiles_.get() + index * tile_side_ * tile_side_ * size_of(accumulation_of(dtype_)), dtype, shape,
          runs_down(like) ? Shape{1, shape[0]} : Shape{shape[1], 1}, backend_->device()};
}

void MatrixProducts::move(const ConstView& source, const View& target, Stream stream) const {
  if (source.dtype() == target.dtype()) return backend_->copy(source, target, stream);
  backend_->convert(source, target, stream);
}

/// c = or += the sum of a b, over the pairs that `for_each_term(visit)` passes to `visit(a, b)`.
template <class ForEachTerm>
void MatrixProducts::multiply(const ForEachTerm& for_each_term, const View& c, bool accumulate,
                              const Execution& execution) {
  if (c.shape().elements() == 0) return;
  const DType summed = accumulation_of(dtype_);
  const NarrowProducts narrow = summed == dtype_ ? NarrowProducts::any_result : backend_->narrow_products(c, dtype_);
  const bool widens = narrow == NarrowProducts::none;
  std::array<bool, 3> staged{widens, widens, !matrix_form(c)};
  Index products = 0;
  for_each_term([&](const ConstView& a, const ConstView& b) {
    products += ceil_div(a.shape()[1], longest_side);
    staged[0] = staged[0] || !matrix_form(a);
    staged[1] = staged[1] || !matrix_form(b);
  });
  if (products == 0 && !accumulate) backend_->zero(c, execution.stream);
  if (products == 0) return;
  if (summed != c.dtype() && (narrow != NarrowProducts::any_result || products > 1 || staged[0] || staged[1]))
    staged[2] = true;
  // Only the sides of a staged matrix are cut to the tile.
  const auto side = [&](int first, int second) { return staged[first] || staged[second] ? tile_side_ : longest_side; };
  const auto block = [](const auto& matrix, Range rows, Range columns) {
    return slice_of(slice_of(matrix, 0, rows), 1, columns);
  };
  const auto operand = [&]<class AnyView>(int index, const AnyView& part, bool read) -> AnyView {
    if (!staged[index]) return part;
    const View room = tile(index, index == 2 || widens ? summed : dtype_, part);
    if (read) move(part, room, execution.stream);
    return room;
  };
  // Few rows leave room in the result's tile for more columns.
  const Index wider = staged[1] ? 1 : std::max<Index>(1, tile_side_ / c.shape()[0]);
  for_each_batch(c.shape()[0], side(0, 2), [&](Range rows) {
    for_each_batch(c.shape()[1], std::min(longest_side, wider * side(1, 2)), [&](Range columns) {
      const View result = operand(2, block(c, rows, columns), accumulate);
      bool adds = accumulate;
      for_each_term([&](const ConstView& a, const ConstView& b) {
        for_each_batch(a.shape()[1], side(0, 1), [&](Range inner) {
          backend_->gemm(operand(0, block(a, rows, inner), true), operand(1, block(b, inner, columns), true), result,
                         {std::exchange(adds, true), allow_tf32_ || execution.allow_tf32}, execution.stream);
        });
      });
      if (staged[2]) move(result, block(c, rows, columns), execution.stream);
    });
  });
}

void MatrixProducts::apply(const ConstView& activations, const ConstView& matrix, const View& result, int dim,
                           bool accumulate, const Execution& execution) {
  const Range all{0, matrix.shape()[0]};
  apply(activations, matrix, std::array{Pairing{all, all}}, result, dim, accumulate, execution);
}

void MatrixProducts::apply(const ConstView& activations, const ConstView& matrix, std::span<const Pairing> pairings,
                           const View& result, int dim, bool accumulate, const Execution& execution) {
  for_each_matrix(activations, result, dim, [&](const ConstView& in, const View& out) {
    const auto terms = [&](const auto& visit) {
      for (const Pairing& pairing : pairings)
        visit(slice_of(in, 1, pairing.features), slice_of(matrix, 0, pairing.rows));
    };
    multiply(terms, out, accumulate, execution);
  });
}

void MatrixProducts::correlate(const ConstView& a, const ConstView& b, const View& result, int dim, bool accumulate,
                               const Execution& execution) {
  const auto terms = [&](const auto& visit) {
    for_each_matrix(a, b, dim,
                    [&](const ConstView& left, const ConstView& right) { visit(left.transposed(0, 1), right); });
  };
  multiply(terms, result, accumulate, execution);
}

void MatrixProducts::sum_samples(const ConstView& a, const View& result, int dim, bool accumulate,
                                 const Execution& execution) {
  const auto terms = [&](const auto& visit) {
    for_each_matrix(a, a, dim, [&](const ConstView& matrix, const ConstView&) {
      for_each_batch(matrix.shape()[0], ones_count, [&](Range samples) {
        visit(ConstView(ones_.get(), dtype_, {1, samples.size()}, backend_->device()), slice_of(matrix, 0, samples));
      });
    });
  };
  multiply(terms, {result.data(), result.dtype(), {1, result.shape()[0]}, {0, result.strides()[0]}, result.device()},
           accumulate, execution);
}

}  // namespace tesseral
