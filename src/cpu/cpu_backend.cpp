#include "cpu/cpu_backend.hpp"

#include "cpu/aligned_array.hpp"
#include "cpu/kernels.hpp"
#include "cpu/rows.hpp"
#include "cpu/stages.hpp"

namespace tesseral {
namespace cpu {
namespace {

/// Calls `body` with a value of a type that has the size of `dtype`.
template <class Body>
void with_element_type(DType dtype, const Body& body) {
  if (size_of(dtype) == 4) return body(std::array<std::byte, 4>{});
  if (size_of(dtype) == 8) return body(std::array<std::byte, 8>{});
  body(std::array<std::byte, 16>{});
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options)
      : threads_(options.threads), kernels_(find_kernels(options.instruction_set)) {}

  Device device() const override { return Device::cpu(); }
  Memory allocate(Index bytes) override { return allocate_host(bytes); }
  void synchronize(Stream /*stream*/) override {}

  void check_location(const char* argument, const ConstView& view) const override {
    if (!view.device().is_cpu())
      fail(Status::device_mismatch, argument, " is on ", view.device(), "; it must be on the cpu");
  }

  void copy(const ConstView& source, const View& target, Stream /*stream*/) override {
    with_element_type(target.dtype(), [&]<class T>(T) {
      for_each_row<2>(threads_, {&target, &source}, [&](const Row<2>& row) {
        copy_row(static_cast<const T*>(source.data()) + row.offset[1], row.stride[1],
                 static_cast<T*>(target.data()) + row.offset[0], row.stride[0], row.count);
      });
    });
  }

  void zero(const View& target, Stream /*stream*/) override {
    with_element_type(target.dtype(), [&]<class T>(T) {
      for_each_row<1>(threads_, {&target}, [&](const Row<1>& row) {
        zero_row(static_cast<T*>(target.data()) + row.offset[0], row.stride[0], row.count);
      });
    });
  }

  std::unique_ptr<TransformStages> plan_transform(const TransformPlan& plan) override {
    return make_stages(plan, kernels_);
  }

 private:
  int threads_;
  const Kernels& kernels_;
};

}  // namespace
}  // namespace cpu

std::shared_ptr<Backend> make_cpu_backend(const BackendOptions& options) {
  return std::make_shared<cpu::CpuBackend>(options);
}

}  // namespace tesseral
