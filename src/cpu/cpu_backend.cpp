#include "cpu/cpu_backend.hpp"

#include "cpu/aligned_array.hpp"
#include "cpu/dense.hpp"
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

/// Calls `body` with a value of the type of `dtype`.
template <class Body>
void with_number_type(DType dtype, const Body& body) {
  if (dtype == DType::f32) return body(float{});
  if (dtype == DType::f64) return body(double{});
  if (dtype == DType::c64) return body(std::complex<float>());
  if (dtype == DType::c128) return body(std::complex<double>());
  // Unsigned, so that overflow wraps.
  body(std::uint64_t{});
}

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

  void add(const ConstView& source, const View& target, Stream /*stream*/) override {
    with_number_type(target.dtype(), [&]<class T>(T) {
      for_each_row<2>(threads_, {&target, &source}, [&](const Row<2> row) {
        const T* from = static_cast<const T*>(source.data()) + row.offset[1];
        T* to = static_cast<T*>(target.data()) + row.offset[0];
        for (Index i = 0; i < row.count; ++i) to[i * row.stride[0]] += from[i * row.stride[1]];
      });
    });
  }

  void scale(const View& target, Index factor, Stream /*stream*/) override {
    with_number_type(target.dtype(), [&]<class T>(T) {
      const auto real_factor =
          static_cast<std::conditional_t<std::is_integral_v<T>, T, decltype(std::real(T()))>>(factor);
      for_each_row<1>(threads_, {&target}, [&](const Row<1> row) {
        T* to = static_cast<T*>(target.data()) + row.offset[0];
        for (Index i = 0; i < row.count; ++i) to[i * row.stride[0]] *= real_factor;
      });
    });
  }

  void prepare_layers() override { reserve_gemm_memory(); }

  void gemm(const ConstView& a, const ConstView& b, const View& c, bool accumulate, Stream /*stream*/) override {
    cpu::gemm(a, b, c, accumulate);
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
};

}  // namespace
}  // namespace cpu

std::shared_ptr<Backend> make_cpu_backend(const BackendOptions& options) {
  return std::make_shared<cpu::CpuBackend>(options);
}

}  // namespace tesseral
