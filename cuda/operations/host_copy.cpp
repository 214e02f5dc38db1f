#include "operations/host_copy.hpp"

#include "base/strided.hpp"
#include "operations/operations.hpp"
#include "runtime/runtime.hpp"
#include "tesseral/tensor.hpp"

namespace tesseral::cuda {

void copy_across(const ConstView& source, const View& target, Stream stream) {
  const Index size = size_of(target.dtype());
  const Index bytes = target.shape().elements() * size;
  if (bytes == 0) return;
  const bool uploads = source.device().is_cpu();
  const cudaMemcpyKind kind = uploads ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  const MergedDims<2> merged({&target, &source});
  const auto& [run, rows] = std::tie(merged.dims[0], merged.dims[1]);
  const bool has_runs = run.stride[0] == 1 && run.stride[1] == 1;
  if (has_runs && merged.used == 1)
    return check(cudaMemcpyAsync(target.data(), source.data(), bytes, kind, native(stream)), "cudaMemcpyAsync");
  constexpr Index max_pitch = (Index{1} << 31) - 1;
  if (has_runs && merged.used == 2 && std::ranges::min(rows.stride) >= run.count &&
      std::ranges::max(rows.stride) * size <= max_pitch) {
    return check(cudaMemcpy2DAsync(target.data(), rows.stride[0] * size, source.data(), rows.stride[1] * size,
                                   run.count * size, rows.count, kind, native(stream)),
                 "cudaMemcpy2DAsync");
  }

  // Any other strides are packed on one side and unpacked on the other. Only set-up and checks come this way.
  Tensor on_host(target.shape(), target.dtype());
  const Memory memory = allocate_device(bytes);
  const View on_device(memory.get(), target.dtype(), target.shape(), uploads ? target.device() : source.device());
  if (uploads) {
    tesseral::copy(source, on_host);
    copy_across(on_host, on_device, stream);
    cuda::copy(on_device, target, stream);
  } else {
    cuda::copy(source, on_device, stream);
    copy_across(on_device, on_host, stream);
  }
  check(cudaStreamSynchronize(native(stream)), "cudaStreamSynchronize");
  if (!uploads) tesseral::copy(on_host, target);
}

}  // namespace tesseral::cuda
