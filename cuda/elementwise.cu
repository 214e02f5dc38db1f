#include <cstdint>

#include "base/strided.hpp"
#include "elementwise.hpp"
#include "launch.cuh"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

/// Runs a kernel of backend/degree_kernels.hpp.
struct Launch {
  template <class Kernel>
  void operator()(Index x, Index y, Index z, const Kernel& kernel) const {
    launch(stream, {x, y, z}, Warp::row, kernel);
  }

  Stream stream;
};

enum class Update { copy, zero, add, scale };

struct Operand {
  Index x_stride = 0;
  Index y_stride = 0;
  Indexer z;
};

/// An element is Parts numbers of type T, since a complex view is only aligned as its parts are.
template <Update What, class From, class T, int Parts>
struct UpdateKernel {
  __device__ void operator()(Index x, Index y, Index z) const {
    T* to = target + Parts * (x * into.x_stride + y * into.y_stride + into.z(z));
    const From* from = source + Parts * (x * out_of.x_stride + y * out_of.y_stride + out_of.z(z));
    for (int part = 0; part < Parts; ++part) {
      if constexpr (What == Update::copy) to[part] = static_cast<T>(from[part]);
      if constexpr (What == Update::zero) to[part] = T{};
      if constexpr (What == Update::add) to[part] = static_cast<T>(to[part] + from[part]);
      if constexpr (What == Update::scale) to[part] = static_cast<T>(to[part] * factor);
    }
  }

  const From* source;
  T* target;
  Operand out_of;
  Operand into;
  Accumulation<T> factor;
};

template <class T>
struct SumRowsKernel {
  __device__ void operator()(Index x, Index /*y*/, Index /*z*/) const {
    Accumulation<T> sum = rows[first % terms * stride + x];
    for (Index term = 1; term < terms; ++term) sum += rows[(first + term) % terms * stride + x];
    total[x] = static_cast<T>(sum);
  }

  const T* rows;
  T* total;
  Index stride;
  Index terms;
  Index first;
};

template <Update What>
void update(const ConstView& source, const View& target, Index factor, Stream stream) {
  if (target.shape().elements() == 0) return;
  MergedDims<2> merged({&target, &source});
  auto& dims = merged.dims;
  // In a transpose, the dimension along which the source runs goes second.
  const auto along_source = std::find_if(dims.begin() + 1, dims.begin() + merged.used,
                                         [](const SharedDim<2>& dim) { return dim.stride[1] == 1; });
  const bool transposes = dims[0].stride[1] > 1 && along_source != dims.begin() + merged.used;
  if (transposes) std::swap(dims[1], *along_source);
  std::array<Operand, 2> operands;
  Extent extent{dims[0].count, dims[1].count, 1};
  for (std::size_t i = 0; i < 2; ++i) {
    operands[i].x_stride = dims[0].stride[i];
    operands[i].y_stride = dims[1].stride[i];
    for (int dim = 2; dim < merged.used; ++dim) operands[i].z.add_slower(dims[dim].count, dims[dim].stride[i]);
  }
  for (int dim = 2; dim < merged.used; ++dim) extent.z *= dims[dim].count;

  const auto run = [&]<class From, class T, int Parts>(From, T, std::integral_constant<int, Parts>) {
    launch(stream, extent, transposes ? Warp::tile : Warp::row,
           UpdateKernel<What, From, T, Parts>{static_cast<const From*>(source.data()), static_cast<T*>(target.data()),
                                              operands[1], operands[0], static_cast<Accumulation<T>>(factor)});
  };
  const std::integral_constant<int, 1> real;
  const std::integral_constant<int, 2> complex;
  const DType dtype = target.dtype();
  if constexpr (What == Update::copy) {
    if (source.dtype() != dtype && dtype == DType::f32)
      return with_one_of<Float16, BFloat16>(source.dtype(), [&](auto narrow) { run(narrow, float{}, real); });
    if (source.dtype() != dtype)
      return with_one_of<Float16, BFloat16>(dtype, [&](auto narrow) { run(float{}, narrow, real); });
  }
  if (real_of(dtype) == dtype) return with_real_type(dtype, [&](auto type) { run(type, type, real); });
  with_precision(real_of(dtype), [&](auto part) { run(part, part, complex); });
}

}  // namespace

void copy(const ConstView& source, const View& target, Stream stream) {
  update<Update::copy>(source, target, 0, stream);
}
void zero(const View& target, Stream stream) { update<Update::zero>(target, target, 0, stream); }
void add(const ConstView& source, const View& target, Stream stream) { update<Update::add>(source, target, 0, stream); }
void scale(const View& target, Index factor, Stream stream) { update<Update::scale>(target, target, factor, stream); }

void sum_rows(const ConstView& rows, Index first, const View& total, Stream stream) {
  const Index parts = size_of(total.dtype()) / size_of(real_of(total.dtype()));
  with_real_type(total.dtype(), [&]<class T>(T) {
    launch(stream, {parts * total.shape()[0]}, Warp::row,
           SumRowsKernel<T>{static_cast<const T*>(rows.data()), static_cast<T*>(total.data()),
                            parts * rows.strides()[0], rows.shape()[0], first});
  });
}

void scale_degrees(const DegreeScaling& job, Stream stream) { run_kernel_of(job, Launch{stream}); }
void sum_squares(const DegreeSquares& job, Stream stream) { run_kernel_of(job, Launch{stream}); }

}  // namespace tesseral::cuda
