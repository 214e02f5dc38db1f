#include <cblas.h>

#include "arrays.hpp"
#include "bench/timing.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cli {
namespace {

/// The arrays of one layer's passes on this rank.
struct Arrays {
  Arrays(const ParallelLinear& layer, Index samples)
      : parameters(layer.make_parameters(Init::kaiming_uniform(1))),
        gradients(layer.make_parameters()),
        x(random_tensor({samples, layer.input_width()}, layer.dtype(), 1, layer.group().device())),
        dy(random_tensor({samples, layer.output_width()}, layer.dtype(), 2, layer.group().device())),
        y(dy.shape(), layer.dtype(), layer.group().device()),
        dx(x.shape(), layer.dtype(), layer.group().device()) {}

  Parameters parameters;
  Parameters gradients;
  Tensor x;
  Tensor dy;
  Tensor y;
  Tensor dx;
};

/// c = a b for row-major host tensors, either of which may be transposed.
void bare_gemm(const Tensor& a, CBLAS_TRANSPOSE as_a, const Tensor& b, CBLAS_TRANSPOSE as_b, Tensor& c) {
  const auto side = [](const Tensor& matrix, int dim) { return static_cast<int>(matrix.shape()[dim]); };
  with_precision(c.dtype(), [&]<class T>(T) {
    const auto gemm = std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(&cblas_sgemm, &cblas_dgemm));
    gemm(CblasRowMajor, as_a, as_b, side(c, 0), side(c, 1), side(a, as_a == CblasNoTrans ? 1 : 0), 1, a.data<T>(),
         side(a, 1), b.data<T>(), side(b, 1), 0, c.data<T>(), side(c, 1));
  });
}

/// The bias is taken out of y, and an array that all ranks have counts once.
bool gradients_are_consistent(const Job& job, const ParallelLinear& layer, const Arrays& arrays, bool divides_inputs) {
  const double share = 1.0 / job.world().size();
  const std::array own{
      (dot(arrays.y, arrays.dy) - dot(arrays.parameters.bias, arrays.gradients.bias)) * (divides_inputs ? share : 1),
      dot(arrays.x, arrays.dx) * (divides_inputs ? 1 : share), dot(arrays.parameters.weight, arrays.gradients.weight)};
  return are_adjoint(job, own, dot(arrays.y, arrays.y), layer.dtype());
}

bool bench_layer(const Job& job, const std::string& name, const ParallelLinear& layer, Index samples, Json& report,
                 std::string& lines, std::string& ratios) {
  std::optional<Arrays> made;
  job.together([&] { made.emplace(layer, samples); });
  Arrays& a = made.value();
  const bool beside_blas = job.world().size() == 1 && job.world().device().is_cpu();
  const auto forward = [&](const Execution& execution) { layer.forward(a.x, a.parameters, a.y, execution); };
  const auto backward = [&](const Execution& execution) {
    layer.backward(a.x, a.parameters, a.dy, a.gradients, a.dx, {}, execution);
  };
  forward({});
  backward({});
  std::array<Timings, 2> passes;
  std::array<std::vector<double>, 2> bare;
  for (int repeat = 0; repeat < job.options().repeats; ++repeat) {
    if (beside_blas) {
      bare[0].push_back(timed(job, [&] { bare_gemm(a.x, CblasNoTrans, a.parameters.weight, CblasTrans, a.y); }));
      bare[1].push_back(timed(job, [&] {
        bare_gemm(a.dy, CblasNoTrans, a.parameters.weight, CblasNoTrans, a.dx);
        bare_gemm(a.dy, CblasTrans, a.x, CblasNoTrans, a.gradients.weight);
      }));
    }
    passes[0].add(job, forward);
    passes[1].add(job, backward);
  }
  for (const int pass : {0, 1}) {
    const std::string title = name + (pass == 0 ? "_forward" : "_backward");
    lines += passes.at(pass).write(title, report);
    if (!beside_blas) continue;
    const double bare_ms = 1e3 * median(bare.at(pass));
    report["details"][title]["blas_ms"] = bare_ms;
    ratios += formatted("%-18s %5.1f%% of the speed of the bare BLAS calls (%.2f ms), which have no bias\n",
                        title.c_str(), 100 * bare_ms / passes.at(pass).median_ms(), bare_ms);
  }
  report[name + "_weights_on_a_rank"] = ranks::maximum(static_cast<double>(a.parameters.weight.shape().elements()));
  return gradients_are_consistent(job, layer, a, name == "row");
}

}  // namespace

bool bench_layers(const Job& job, Json& report, std::string& lines) {
  const Options& options = job.options();
  const DType dtype = options.dtype.value_or(DType::f32);
  const auto [samples, width, hidden] =
      std::array{options.samples.value_or(4096), options.features.value_or(1024), options.hidden.value_or(4096)};
  lines += std::to_string(samples) + " samples of " + name(dtype) + ": a column layer " + std::to_string(width) +
           " -> " + std::to_string(hidden) + " and a row layer back; " + std::to_string(job.world().size()) +
           (job.world().size() == 1 ? " rank\n" : " ranks\n") + Timings::table_heading(job);
  std::string ratios;
  const bool column = bench_layer(job, "column", ColumnParallelLinear(job.world(), width, hidden, {.dtype = dtype}),
                                  samples, report, lines, ratios);
  const bool row = bench_layer(job, "row", RowParallelLinear(job.world(), hidden, width, {.dtype = dtype}), samples,
                               report, lines, ratios);
  lines += '\n' + ratios + (column && row ? "Adjoint identities: passed.\n" : "Adjoint identities: FAILED.\n");
  return column && row;
}

}  // namespace tesseral::cli
