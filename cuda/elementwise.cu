#include <cstdint>

#include "base/strided.hpp"
#include "elementwise.hpp"
#include "launch.cuh"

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
template <Update What, class T, int Parts>
struct UpdateKernel {
  __device__ void operator()(Index x, Index y, Index z) const {
    T* to = target + Parts * (x * into.x_stride + y * into.y_stride + into.z(z));
    const T* from = source + Parts * (x * out_of.x_stride + y * out_of.y_stride + out_of.z(z));
    for (int part = 0; part < Parts; ++part) {
      if constexpr (What == Update::copy) to[part] = from[part];
      if constexpr (What == Update::zero) to[part] = 0;
      if constexpr (What == Update::add) to[part] += from[part];
      if constexpr (What == Update::scale) to[part] *= factor;
    }
  }

  const T* source;
  T* target;
  Operand out_of;
  Operand into;
  T factor;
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

  const auto run = [&]<class T, int Parts>(T, std::integral_constant<int, Parts>) {
    launch(stream, extent, transposes ? Warp::tile : Warp::row,
           UpdateKernel<What, T, Parts>{static_cast<const T*>(source.data()), static_cast<T*>(target.data()),
                                        operands[1], operands[0], static_cast<T>(factor)});
  };
  const std::integral_constant<int, 1> real;
  const std::integral_constant<int, 2> complex;
  if (target.dtype() == DType::f32) run(float{}, real);
  if (target.dtype() == DType::f64) run(double{}, real);
  if (target.dtype() == DType::c64) run(float{}, complex);
  if (target.dtype() == DType::c128) run(double{}, complex);
  if (target.dtype() == DType::i64) run(std::uint64_t{}, real);
}

}  // namespace

void copy(const ConstView& source, const View& target, Stream stream) {
  update<Update::copy>(source, target, 0, stream);
}
void zero(const View& target, Stream stream) { update<Update::zero>(target, target, 0, stream); }
void add(const ConstView& source, const View& target, Stream stream) { update<Update::add>(source, target, 0, stream); }
void scale(const View& target, Index factor, Stream stream) { update<Update::scale>(target, target, factor, stream); }

void scale_degrees(const DegreeScaling& job, Stream stream) { run_kernel_of(job, Launch{stream}); }
void sum_squares(const DegreeSquares& job, Stream stream) { run_kernel_of(job, Launch{stream}); }

}  // namespace tesseral::cuda
