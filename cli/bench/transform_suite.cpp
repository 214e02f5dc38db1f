#include <cmath>

#include "arrays.hpp"
#include "bench/floors.hpp"
#include "bench/timing.hpp"
#include "operations.hpp"

namespace tesseral::cli {
namespace {

/// The relative L2 change of band-limited fields under analysis and synthesis, on the worst rank.
double round_trip_error(AnyTransform& sht, Tensor& grid, Tensor& coefficients) {
  const auto sample = [&] {
    std::vector<double> values = reals_of(grid.view().select(1, 0));
    const std::vector<double> last = reals_of(grid.view().select(1, grid.shape()[1] - 1));
    values.insert(values.end(), last.begin(), last.end());
    return values;
  };
  sht.run(synthesis, coefficients, grid);
  const std::vector<double> before = sample();
  sht.run(analysis, grid, coefficients);
  sht.run(synthesis, coefficients, grid);
  const std::vector<double> after = sample();
  double change = 0;
  double size = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    change += (after[i] - before[i]) * (after[i] - before[i]);
    size += before[i] * before[i];
  }
  return std::sqrt(ranks::maximum(std::isfinite(change) ? change : HUGE_VAL) / ranks::maximum(size));
}

}  // namespace

bool bench_transform(const Job& job, Json& report, std::string& lines) {
  const SyntheticCase problem = synthetic_case(job.options());
  const Mesh mesh = job.mesh();
  std::optional<AnyTransform> plan;
  const double setup = timed(job, [&] {
    plan.emplace(job.options().winds, mesh, problem.grid, problem.spectrum,
                 job.transform_options(problem.dtype, problem.fields));
  });
  const Transform& sht = *plan.value();
  const Shape leading{plan->components(), problem.fields};

  Tensor grid_in;
  Tensor grid_out;
  Tensor coefficients_in;
  Tensor coefficients_out;
  job.together([&] {
    grid_out = sht.make_grid(leading);
    coefficients_out = sht.make_coefficients(leading);
    grid_in = random_tensor(grid_out.shape(), grid_out.dtype(), job.world().rank(), grid_out.device());
    coefficients_in =
        random_tensor(coefficients_out.shape(), coefficients_out.dtype(), job.world().rank(), grid_out.device());
  });

  const MemoryUse memory = sht.memory_use(problem.fields);
  const double megabytes = ranks::maximum(static_cast<double>(memory.tables + memory.workspace)) / 1e6;
  report.update({{"case", describe(sht, problem.fields, job.options().winds)},
                 {"mesh", mesh_name(mesh)},
                 {"setup_s", setup},
                 {"memory_mb", megabytes}});
  lines += describe(sht, problem.fields, job.options().winds) +
           formatted("\nSet-up %.3f s. The library holds %.1f MB on a rank.\n", setup, megabytes) +
           Timings::table_heading(job);

  for (const Operation& operation : operations) {
    const auto call = [&](const Execution& execution) {
      plan->run(operation, operation.to_grid ? coefficients_in : grid_in,
                operation.to_grid ? grid_out : coefficients_out, execution);
    };
    call({});
    Timings timings;
    for (int repeat = 0; repeat < job.options().repeats; ++repeat) timings.add(job, call);
    lines += timings.write(operation.name, report);
  }

  if (job.world().device().is_cpu()) lines += write_floors(sht, leading.elements(), report);

  if (!is_exact(sht)) return true;
  // Two operations, each within the bound.
  const double error = round_trip_error(*plan, grid_out, coefficients_in);
  const bool passed = error <= 2 * accuracy_bound(sht);
  report["round_trip_error"] = error;
  lines += formatted("\nRound trip: relative error %.1e, %s.\n", error, passed ? "passed" : "FAILED");
  return passed;
}

}  // namespace tesseral::cli
