#include "cpu/cpu_backend.hpp"

#include "cpu/aligned_array.hpp"
#include "cpu/convolution_loops.hpp"
#include "cpu/degree_tasks.hpp"
#include "cpu/elementwise.hpp"
#include "cpu/gemm.hpp"
#include "cpu/kernels.hpp"
#include "cpu/logits.hpp"
#include "cpu/parallel.hpp"
#include "cpu/stages.hpp"

namespace tesseral {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options)
      : threads_(options.threads), kernels_(find_kernels(options.instruction_set)), gemm_(threads_, kernels_) {}

  Device device() const override { return Device::cpu(); }
  Memory allocate(Index bytes) override { return allocate_host(bytes); }
  void synchronize(Stream /*stream*/) override {}

  void check_location(const char* argument, const ConstView& view) const override {
    if (!view.device().is_cpu())
      fail(Status::device_mismatch, argument, " is on ", view.device(), "; it must be on the cpu");
  }

  void copy(const ConstView& source, const View& target, Stream /*stream*/) override {
    cpu::copy(threads_, kernels_, source, target);
  }
  void convert(const ConstView& source, const View& target, Stream /*stream*/) override {
    cpu::convert(threads_, kernels_, source, target);
  }
  void zero(const View& target, Stream /*stream*/) override { cpu::zero(threads_, target); }
  void add(const ConstView& source, const View& target, Stream /*stream*/) override {
    cpu::add(threads_, source, target);
  }
  void sum_rows(const ConstView& rows, Index first, const View& total, Stream /*stream*/) override {
    cpu::sum_rows(threads_, rows, first, total);
  }
  void scale(const View& target, Index factor, Stream /*stream*/) override { cpu::scale(threads_, target, factor); }

  NarrowProducts narrow_products(const ConstView& c, DType dtype) const override {
    return gemm_.takes_narrow(c, dtype) ? NarrowProducts::wide_result : NarrowProducts::none;
  }
  void prepare_layers() override { gemm_.prepare(); }

  void gemm(const ConstView& a, const ConstView& b, const View& c, const GemmOptions& options,
            Stream /*stream*/) override {
    gemm_.run(a, b, c, options.accumulates);
  }

  void multiply_batches(std::span<const BatchedProduct> products, Stream /*stream*/) override {
    if (!products.front().is_narrow) return gemm_.run(products);
    parallel_for(threads_, std::ssize(products), 1, [&](Index index, int) {
      launch_narrow(products[index], [](const auto& kernel) { multiply_narrow(kernel); });
    });
  }

  void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries,
                        Stream /*stream*/) override {
    cpu::summarize_logits(threads_, kernels_, logits, terms, summaries);
  }

  void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients,
                       Stream /*stream*/) override {
    cpu::logit_gradients(threads_, kernels_, logits, terms, gradients);
  }

  void scale_degrees(const DegreeScaling& job, Stream /*stream*/) override {
    cpu::scale_degrees(threads_, kernels_, job);
  }
  void sum_products(const DegreeProducts& job, Stream /*stream*/) override {
    cpu::sum_products(threads_, kernels_, job);
  }
  void sum_order_squares(const OrderSquares& job) override { cpu::sum_order_squares(threads_, kernels_, job); }
  void share_on_host(Index count, const std::function<void(Index)>& work) override {
    parallel_for(threads_, count, 1, [&](Index index, int) { work(index); });
  }

  BufferPolicy buffer_policy() const override { return cpu::buffer_policy(); }
  std::unique_ptr<TransformStages> plan_transform(const TransformPlan& plan) override {
    return make_stages(plan, kernels_);
  }

 private:
  int threads_;
  const Kernels& kernels_;
  Gemm gemm_;
};

}  // namespace
}  // namespace cpu

std::shared_ptr<Backend> make_cpu_backend(const BackendOptions& options) {
  return std::make_shared<cpu::CpuBackend>(options);
}

}  // namespace tesseral
