#include <algorithm>
#include <chrono>
#include <cmath>

#include "arrays.hpp"
#include "commands.hpp"
#include "operations.hpp"

namespace tesseral::cli {
namespace {

struct StageName {
  const char* name;
  double Profile::* seconds;
};

constexpr std::array<StageName, 5> stages{{{"fft", &Profile::fft},
                                           {"legendre", &Profile::legendre},
                                           {"pack", &Profile::pack},
                                           {"exchange", &Profile::exchange},
                                           {"check", &Profile::check}}};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The seconds that the slowest rank takes.
double timed(const Job& job, const std::function<void()>& work) {
  job.world().barrier();
  const auto start = std::chrono::steady_clock::now();
  work();
  return Job::maximum(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

/// The relative L2 change of band-limited fields under analysis and synthesis, on the worst rank.
double round_trip_error(RealSHT& sht, Tensor& grid, Tensor& coefficients) {
  const auto sample = [&] {
    std::vector<double> values = reals_of(grid.view().select(0, 0));
    const std::vector<double> last = reals_of(grid.view().select(0, grid.shape()[0] - 1));
    values.insert(values.end(), last.begin(), last.end());
    return values;
  };
  sht.synthesis(coefficients, grid);
  const std::vector<double> before = sample();
  sht.analysis(grid, coefficients);
  sht.synthesis(coefficients, grid);
  const std::vector<double> after = sample();
  double change = 0;
  double size = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    change += (after[i] - before[i]) * (after[i] - before[i]);
    size += before[i] * before[i];
  }
  return std::sqrt(Job::maximum(std::isfinite(change) ? change : HUGE_VAL) / Job::maximum(size));
}

}  // namespace

bool bench(const Job& job) {
  const SyntheticCase problem = synthetic_case(job.options());
  const Mesh mesh = job.mesh();
  std::optional<RealSHT> plan;
  const double setup = timed(job, [&] {
    plan.emplace(mesh, problem.grid, problem.spectrum, job.transform_options(problem.dtype, problem.fields));
  });
  RealSHT& sht = plan.value();

  Tensor grid_in;
  Tensor grid_out;
  Tensor coefficients_in;
  Tensor coefficients_out;
  job.together([&] {
    grid_out = sht.make_grid({problem.fields});
    coefficients_out = sht.make_coefficients({problem.fields});
    grid_in = random_tensor(grid_out.shape(), grid_out.dtype(), job.world().rank(), grid_out.device());
    coefficients_in =
        random_tensor(coefficients_out.shape(), coefficients_out.dtype(), job.world().rank(), grid_out.device());
  });

  const MemoryUse memory = sht.memory_use(problem.fields);
  const double megabytes = Job::maximum(static_cast<double>(memory.tables + memory.workspace)) / 1e6;
  Json report{{"case", describe(sht, problem.fields)},
              {"ranks", job.world().size()},
              {"mesh", mesh_name(mesh)},
              {"threads", job.world().threads()},
              {"setup_s", setup},
              {"memory_mb", megabytes}};
  std::string lines = describe(sht, problem.fields) +
                      formatted("\nSet-up %.3f s. The library holds %.1f MB on a rank.\n", setup, megabytes) +
                      formatted("Milliseconds on the slowest rank, medians of %d calls:\n\n%-18s %9s %9s %9s",
                                job.options().repeats, "", "total", "fastest", "slowest");
  for (const StageName& stage : stages) lines += formatted(" %9s", stage.name);

  for (const Operation& operation : operations) {
    const auto call = [&](Profile* profile) {
      (sht.*operation.run)(operation.to_grid ? coefficients_in : grid_in,
                           operation.to_grid ? grid_out : coefficients_out, {.profile = profile});
    };
    call(nullptr);
    std::vector<double> totals;
    std::vector<Profile> profiles(job.options().repeats);
    totals.reserve(profiles.size());
    for (Profile& profile : profiles) totals.push_back(1e3 * timed(job, [&] { call(&profile); }));
    report[std::string(operation.name) + "_ms"] = median(totals);
    Json& details = report["details"][operation.name];
    details["samples_ms"] = totals;
    details["bytes_sent"] = Job::maximum(static_cast<double>(profiles[0].bytes_sent));
    lines += formatted("\n%-18s %9.2f %9.2f %9.2f", operation.name, median(totals), std::ranges::min(totals),
                       std::ranges::max(totals));
    for (const StageName& stage : stages) {
      std::vector<double> times;
      times.reserve(profiles.size());
      for (const Profile& profile : profiles) times.push_back(1e3 * Job::maximum(profile.*stage.seconds));
      details[std::string(stage.name) + "_ms"] = median(times);
      lines += formatted(" %9.2f", median(times));
    }
  }

  // Two operations, each within the bound.
  bool passed = true;
  lines += "\n";
  if (is_exact(sht)) {
    const double error = round_trip_error(sht, grid_out, coefficients_in);
    passed = error <= 2 * accuracy_bound(sht);
    report["round_trip_error"] = error;
    lines += formatted("\nRound trip: relative error %.1e, %s.\n", error, passed ? "passed" : "FAILED");
  }
  report["passed"] = passed;
  job.print(report, lines);
  return passed;
}

}  // namespace tesseral::cli
