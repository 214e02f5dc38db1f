#include <mutex>
#include <optional>

#include "backend/matrix_form.hpp"
#include "backend/module_entry.hpp"
#include "base/fail.hpp"
#include "kernel/self_check.hpp"
#include "nccl/nccl_transport.hpp"
#include "operations/host_copy.hpp"
#include "operations/operations.hpp"
#include "runtime/blas.hpp"
#include "stages/stages.hpp"

namespace tesseral::cuda {
namespace {

int choose_device(const BackendOptions& options) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) cudaGetLastError();
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    fail(Status::unavailable, "there is no CUDA device");
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    fail(Status::unavailable, "there is no CUDA driver, or it is older than CUDA ", CUDART_VERSION / 1000, " needs");
  }
  if (status != cudaSuccess) fail(Status::unavailable, "the CUDA driver does not work: ", cudaGetErrorString(status));
  int device = options.device.index();
  if (device >= count)
    fail(Status::unavailable, "device is ", options.device, ", and the CUDA devices here are 0 to ", count - 1);
  if (device < 0 && options.node_rank >= 0) device = options.node_rank % count;
  if (device < 0) check(cudaGetDevice(&device), "cudaGetDevice");
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), "cudaDeviceGetAttribute");
  if (major < 8)
    fail(Status::unavailable, Device::cuda(device), " has compute capability ", major, ".x; the kernels need 8.0");
  return device;
}

class CudaBackend final : public Backend, private DeviceLinks {
 public:
  explicit CudaBackend(const BackendOptions& options) : device_(choose_device(options)) {
    const DeviceScope scope(device_);
    check_instructions(device_);
  }

  Device device() const override { return Device::cuda(device_); }
  DeviceLinks* links() override { return this; }

  Memory allocate(Index bytes) override {
    const DeviceScope scope(device_);
    return allocate_device(bytes);
  }

  void check_location(const char* argument, const ConstView& view) const override {
    if (view.device().is_cpu() || (view.device().index() >= 0 && view.device().index() != device_)) {
      fail(Status::device_mismatch, argument, " is on ", view.device(), "; it must be on ", device());
    }
    if (view.shape().elements() == 0) return;
    const cudaPointerAttributes pointer = attributes_of(view.data());
    if (is_own(pointer)) return;
    fail(Status::device_mismatch, argument, " points to ",
         pointer.type == cudaMemoryTypeDevice ? text("cuda:", pointer.device) : "host", " memory; it must be on ",
         device());
  }

  void synchronize(Stream stream) override {
    const DeviceScope scope(device_);
    if (const std::shared_ptr<NcclStream> nccl = nccl_stream()) nccl->watch(stream);
    check(cudaStreamSynchronize(native(stream)), "cudaStreamSynchronize");
  }

  bool is_capturing(Stream stream) const override {
    const DeviceScope scope(device_);
    return cuda::is_capturing(stream);
  }

  void copy(const ConstView& source, const View& target, Stream stream) override {
    const DeviceScope scope(device_);
    if (source.device().is_cpu() || target.device().is_cpu()) {
      copy_across(source, target, stream);
    } else {
      cuda::copy(source, target, stream);
    }
  }

  void convert(const ConstView& source, const View& target, Stream stream) override { copy(source, target, stream); }

  void zero(const View& target, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::zero(target, stream);
  }

  void add(const ConstView& source, const View& target, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::add(source, target, stream);
  }

  void sum_rows(const ConstView& rows, Index first, const View& total, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::sum_rows(rows, first, total, stream);
  }

  void scale(const View& target, Index factor, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::scale(target, factor, stream);
  }

  NarrowProducts narrow_products(const ConstView& /*c*/, DType /*dtype*/) const override {
    return NarrowProducts::any_result;
  }

  void prepare_layers() override {
    const DeviceScope scope(device_);
    const std::lock_guard lock(mutex_);
    if (blas_) return;
    blas_workspace_ = allocate_device(Blas::most_workspace_bytes);
    blas_.emplace(device_).use_workspace(blas_workspace_.get(), Blas::most_workspace_bytes);
  }

  void gemm(const ConstView& a, const ConstView& b, const View& c, const GemmOptions& options, Stream stream) override {
    const MatrixForm result = matrix_form(c).value();
    // A row-major product is the column-major product of the transposes, in the other order.
    const auto operand = [&](const ConstView& matrix) {
      const MatrixForm form = matrix_form(matrix).value();
      return BlasMatrix{matrix.data(), form.leading, form.row_major != result.row_major};
    };
    const int fast = result.row_major ? 1 : 0;
    const DeviceScope scope(device_);
    blas_.value().multiply({a.dtype(), c.shape()[fast], c.shape()[1 - fast], a.shape()[1],
                            operand(result.row_major ? b : a), operand(result.row_major ? a : b), operand(c),
                            options.accumulates, 1, c.dtype() != a.dtype(), options.allow_tf32},
                           stream);
  }

  void multiply_batches(std::span<const BatchedProduct> products, Stream stream) override {
    const DeviceScope scope(device_);
    for (const BatchedProduct& product : products) {
      if (product.is_narrow) {
        multiply_narrow(product, stream);
      } else {
        multiply_by_blas(product, stream);
      }
    }
  }

  void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries,
                        Stream stream) override {
    const DeviceScope scope(device_);
    cuda::summarize_logits(logits, terms, summaries, stream);
  }

  void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients,
                       Stream stream) override {
    const DeviceScope scope(device_);
    cuda::logit_gradients(logits, terms, gradients, stream);
  }

  void scale_degrees(const DegreeScaling& job, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::scale_degrees(job, stream);
  }

  void sum_products(const DegreeProducts& job, Stream stream) override {
    const DeviceScope scope(device_);
    cuda::sum_products(job, stream);
  }

  BufferPolicy buffer_policy() const override { return cuda::buffer_policy(); }

  std::unique_ptr<TransformStages> plan_transform(const TransformPlan& plan) override {
    const DeviceScope scope(device_);
    return make_stages(plan, device_);
  }

 private:
  cudaPointerAttributes attributes_of(const void* address) const {
    const DeviceScope scope(device_);
    cudaPointerAttributes pointer{};
    check(cudaPointerGetAttributes(&pointer, address), "cudaPointerGetAttributes");
    return pointer;
  }

  bool is_own(const cudaPointerAttributes& pointer) const {
    return pointer.type == cudaMemoryTypeManaged || (pointer.type == cudaMemoryTypeDevice && pointer.device == device_);
  }

  bool holds(const void* address) const override { return is_own(attributes_of(address)); }

  std::shared_ptr<void> make_stream() override {
    const DeviceScope scope(device_);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return {stream, [device = device_](cudaStream_t own) { release_on(device, [own] { cudaStreamDestroy(own); }); }};
  }

  /// One call takes all degrees of a group.
  void multiply_by_blas(const BatchedProduct& product, Stream stream) const {
    const Shape& shape = product.c.shape();
    for (Index group = 0; group < shape[1]; ++group) {
      const auto operand = [&](const ConstView& all, bool is_adjoint) {
        const ConstView first = all.select(0, 0).select(0, group);
        return BlasMatrix{first.data(), matrix_form(first).value().leading, is_adjoint, all.strides()[0]};
      };
      blas_.value().multiply({product.c.dtype(), shape[3], shape[2], product.inner(),
                              operand(product.b, product.b_is_adjoint), operand(product.a, product.a_is_adjoint),
                              operand(product.c, false), product.accumulates, shape[0], false, product.allow_tf32},
                             stream);
    }
  }

  std::string device_identity() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device_), "cudaGetDeviceProperties");
    return {properties.uuid.bytes, sizeof(properties.uuid.bytes)};
  }

  Memory allocate_pinned(Index bytes) override {
    const DeviceScope scope(device_);
    return cuda::allocate_pinned(bytes);
  }

  void copy_bytes(const std::byte* source, std::byte* target, Index bytes, Stream stream) override {
    const DeviceScope scope(device_);
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, native(stream)), "cudaMemcpyAsync");
  }

  void on_device(const std::function<void()>& work) override {
    const DeviceScope scope(device_);
    work();
  }

  std::shared_ptr<detail::StreamMark> mark(Stream stream) override {
    const DeviceScope scope(device_);
    return mark_stream(device_, stream);
  }

  std::string nccl_obstacle() override { return NcclLibrary::get().obstacle; }
  std::string new_nccl_key() override { return cuda::new_nccl_key(); }

  std::shared_ptr<Transport> open_nccl(const NcclSetup& setup) override {
    const DeviceScope scope(device_);
    std::shared_ptr<NcclStream> shared = nccl_stream();
    if (!shared) {
      shared = std::make_shared<NcclStream>(device_);
      const std::lock_guard lock(mutex_);
      nccl_stream_ = shared;
    }
    auto transport = std::make_shared<NcclTransport>(shared, setup);
    shared->join(transport);
    return transport;
  }

  /// Null while no group has NCCL.
  std::shared_ptr<NcclStream> nccl_stream() {
    const std::lock_guard lock(mutex_);
    return nccl_stream_.lock();
  }

  int device_;
  std::mutex mutex_;
  Memory blas_workspace_;
  std::optional<Blas> blas_;
  std::weak_ptr<NcclStream> nccl_stream_;
};

std::shared_ptr<Backend> open(const BackendOptions& options) { return std::make_shared<CudaBackend>(options); }

}  // namespace
}  // namespace tesseral::cuda

extern "C" TESSERAL_API const tesseral::ModuleEntry tesseral_module_entry{TESSERAL_VERSION, tesseral::cuda::open};
