#include "arrays.hpp"
#include "bench/timing.hpp"

namespace tesseral::cli {

bool bench_convolution(const Job& job, Json& report, std::string& lines) {
  const SyntheticCase problem = synthetic_case(job.options());
  TransformOptions options = job.transform_options(problem.dtype, problem.fields);
  options.layout = convolution_layout(job.options());
  const RealSHT sht(job.mesh(), problem.grid, problem.spectrum, options);
  const SpectralConvolution convolution(sht, sht, problem.fields, problem.fields);
  Tensor x;
  Tensor y;
  Tensor dy;
  Tensor dx;
  Tensor weight;
  Tensor gradient;
  Tensor saved;
  job.together([&] {
    y = sht.make_grid({problem.fields});
    dx = sht.make_grid({problem.fields});
    x = random_tensor(y.shape(), y.dtype(), std::uint64_t{2} * job.world().rank(), y.device());
    dy = random_tensor(y.shape(), y.dtype(), std::uint64_t{2} * job.world().rank() + 1, y.device());
    weight = convolution.make_weight(Init::kaiming_uniform(1));
    gradient = convolution.make_weight();
    saved = convolution.make_saved();
  });
  report["mesh"] = mesh_name(sht.mesh());
  lines += "A spectral convolution over " + describe(sht, problem.fields) + "\n" + Timings::table_heading(job);
  const auto time = [&](const char* name, const std::function<void(const Execution&)>& call) {
    call({});
    Timings timings;
    for (int repeat = 0; repeat < job.options().repeats; ++repeat) timings.add(job, call);
    lines += timings.write(name, report);
  };
  time("spectral_forward", [&](const Execution& how) { convolution.forward(x, weight, y, saved, how); });
  time("spectral_backward",
       [&](const Execution& how) { convolution.backward(saved, weight, dy, gradient, dx, {}, how); });

  const int sharers = sht.coefficient_layout().is_packed() ? job.world().size() : sht.mesh().axes()[1].size;
  const bool passed = are_adjoint(job, {dot(y, dy), dot(x, dx), dot(weight, gradient) / sharers}, dot(y, y), y.dtype());
  lines += passed ? "\nAdjoint identities: passed.\n" : "\nAdjoint identities: FAILED.\n";
  return passed;
}

}  // namespace tesseral::cli
