#include "cpu/cpu_backend.hpp"

#include "cpu/aligned_array.hpp"
#include "cpu/elementwise.hpp"
#include "cpu/gemm.hpp"
#include "cpu/kernels.hpp"
#include "cpu/logits.hpp"
#include "cpu/parallel.hpp"
#include "cpu/stages.hpp"

namespace tesseral {
namespace cpu {
namespace {

/// Runs a kernel of backend/degree_kernels.hpp.
struct Launch {
  template <class Kernel>
  void operator()(Index columns, Index rows, Index layers, const Kernel& shared) const {
    constexpr Index piece = 4096;
    const Index pieces = ceil_div(columns, piece);
    parallel_for(threads, pieces * rows * layers, ceil_div(piece, columns + 1), [&](Index index, int) {
      const Kernel kernel = shared;
      const Index row = index / pieces % rows;
      const Index layer = index / pieces / rows;
      for (Index x = index % pieces * piece, end = std::min(columns, x + piece); x < end; ++x) kernel(x, row, layer);
    });
  }

  int threads;
};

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
    cpu::copy(threads_, source, target);
  }
  void convert(const ConstView& source, const View& target, Stream /*stream*/) override {
    cpu::convert(threads_, source, target);
  }
  void zero(const View& target, Stream /*stream*/) override { cpu::zero(threads_, target); }
  void add(const ConstView& source, const View& target, Stream /*stream*/) override {
    cpu::add(threads_, source, target);
  }
  void sum_rows(const ConstView& rows, Index first, const View& total, Stream /*stream*/) override {
    cpu::sum_rows(threads_, rows, first, total);
  }
  void scale(const View& target, Index factor, Stream /*stream*/) override { cpu::scale(threads_, target, factor); }

  void prepare_layers() override { gemm_.prepare(); }

  void gemm(const ConstView& a, const ConstView& b, const View& c, const GemmOptions& options,
            Stream /*stream*/) override {
    gemm_.run(a, b, c, options.accumulates);
  }

  void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries,
                        Stream /*stream*/) override {
    cpu::summarize_logits(threads_, logits, terms, summaries);
  }

  void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients,
                       Stream /*stream*/) override {
    cpu::logit_gradients(threads_, logits, terms, gradients);
  }

  void scale_degrees(const DegreeScaling& job, Stream /*stream*/) override { run_kernel_of(job, Launch{threads_}); }
  void sum_squares(const DegreeSquares& job, Stream /*stream*/) override { run_kernel_of(job, Launch{threads_}); }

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
