#include <algorithm>

#include "arrays.hpp"
#include "bench/timing.hpp"
#include "step.hpp"

namespace tesseral::cli {

bool bench_step(const Job& job, Json& report, std::string& lines) {
  const SyntheticCase problem = synthetic_case(job.options());
  std::optional<ModelSHT> sht;
  const double setup = timed(job, [&] { sht.emplace(make_step_transform(job, problem)); });
  std::optional<Step> dense;
  std::optional<Step> model;
  job.together([&] {
    dense.emplace(*sht, problem.fields);
    std::uint64_t seed = std::uint64_t{100} * job.world().rank();
    for (StepArray& array : dense->arrays())
      array.values = random_tensor(array.values.shape(), array.values.dtype(), ++seed, array.values.device());
    model = dense->in_model_arrays(*sht, block_length_of(job));
  });
  const std::string title = describe_step(job, *sht, problem.fields);
  report.update({{"case", title}, {"mesh", mesh_name(sht->mesh())}, {"setup_s", setup}});
  lines += title + formatted("\nSet-up %.3f s. The dense rows are the same step in plain arrays.\n", setup) +
           Timings::table_heading(job);

  double model_ms = 0;
  double dense_ms = 0;
  for (const Operation* operation : {&synthesis, &analysis}) {
    const std::array sets{model->sets(*operation), dense->sets(*operation)};
    std::array<Timings, 2> timings;
    for (const auto& form : sets) (*sht.*operation->on_sets)(form, {});
    for (int repeat = 0; repeat < 2 * job.options().repeats; ++repeat)
      timings[repeat % 2].add(
          job, [&](const Execution& execution) { (*sht.*operation->on_sets)(sets[repeat % 2], execution); });
    lines += timings[0].write(operation->name, report);
    lines += timings[1].write(std::string("dense_") + operation->name, report);
    model_ms += timings[0].median_ms();
    dense_ms += timings[1].median_ms();
  }

  bool is_same = true;
  job.together([&] {
    Step found(*sht, problem.fields);
    found.copy_from_model_arrays(*sht, *model);
    for (const StepArray& array : found.arrays()) {
      if (!array.on_grid()) is_same = is_same && reals_of(array.values) == reals_of((*dense)[array.name]);
    }
  });
  const bool passed = ranks::maximum(is_same ? 0 : 1) == 0;
  report["over_dense"] = model_ms / dense_ms;
  lines += formatted("\nA model's arrays take %.2f times as long as dense ones, and give %s.\n", model_ms / dense_ms,
                     passed ? "the same spectra" : "other spectra: FAILED");
  return passed;
}

}  // namespace tesseral::cli
