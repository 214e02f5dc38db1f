#include <cmath>
#include <numbers>

#include "arrays.hpp"
#include "step.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "validate/references.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

/// Noise in every array of a serial step.
Step random_step(const Transform& serial, Index levels, std::uint64_t seed) {
  Step step(serial, levels);
  for (StepArray& array : step.arrays())
    array.values = random_tensor(array.values.shape(), array.values.dtype(), ++seed);
  return step;
}

/// Splits the inputs of a step on rank 0 into a model's arrays, runs it on the mesh, and gathers its outputs there.
void run_on_mesh(const Job& job, ModelSHT& sht, const Operation& operation, Index levels, std::optional<Step>& whole) {
  Step own(sht, levels);
  for (StepArray& array : own.arrays()) {
    if (!array.is_input_of(operation)) continue;
    const View given = whole ? (*whole)[array.name] : View();
    if (array.on_grid()) {
      distribute(sht.mesh(), sht.grid_layout(), given, array.values);
    } else {
      distribute_coefficients(sht, given, array.values);
    }
  }
  Step model = own.in_model_arrays(sht, block_length_of(job));
  (sht.*operation.on_sets)(model.sets(operation), {});
  own.copy_from_model_arrays(sht, model);
  for (StepArray& array : own.arrays()) {
    if (!array.is_output_of(operation)) continue;
    const Tensor found = array.on_grid() ? collect(sht.mesh(), sht.grid_layout(), array.values)
                                         : collect_coefficients(sht, array.values, array.leading);
    if (whole) copy(found, (*whole)[array.name]);
  }
}

/// The last field of some arrays, as [component, ...] in float64. `factor(component, entry)` multiplies each entry.
template <class Factor>
Tensor last_fields(Step& step, std::initializer_list<const char*> names, const Factor& factor) {
  const auto last_of = [&](const char* name) {
    return step[name].select(0, step[name].shape()[0] - 1).select(0, step[name].shape()[1] - 1);
  };
  const View first = last_of(*names.begin());
  const bool is_complex = real_of(first.dtype()) != first.dtype();
  Tensor fields(Shape{std::ssize(names)}.concat(first.shape()), is_complex ? DType::c128 : DType::f64);
  Index next = 0;
  for (const char* name : names) {
    std::vector<double> values = reals_of(last_of(name));
    for (Index entry = 0; entry < first.shape().elements(); ++entry) {
      const std::complex<double> weight = factor(next, entry);
      if (is_complex) {
        reinterpret_cast<std::complex<double>*>(values.data())[entry] *= weight;
      } else {
        values[entry] *= weight.real();
      }
    }
    assign_reals(fields, next++ * std::ssize(values), values);
  }
  return fields;
}

void check_synthesis_directly(const Transform& sht, Step& step, Report& report) {
  report.section("Sampled rings of the last level, against sums in long double", "direct", "distributed");
  const std::array sums{direct_sums_for(sht, false), direct_sums_for(sht, true)};
  const auto compare = [&](const std::string& name, const Tensor& spectra, const Tensor& fields) {
    Samples samples;
    sample_rings(sums.at(spectra.shape()[0] - 1), reference::Operator::synthesis, sht.grid(), spectra, fields, samples);
    report.compare("step_" + name + "_direct", samples.direct, samples.computed, accuracy_bound(sht));
  };
  const auto plain = [](Index, Index) { return 1.0; };
  for (const auto& [spectrum, field] : {std::pair("coefficients", "values"),
                                        {"surface_coefficients", "surface"},
                                        {"vorticity", "grid_vorticity"},
                                        {"divergence", "grid_divergence"}})
    compare(field, last_fields(step, {spectrum}, plain), last_fields(step, {field}, plain));
  compare("winds", last_fields(step, {"vorticity", "divergence"}, plain), last_fields(step, {"u", "v"}, plain));

  const Index orders = sht.spectrum().max_order() + 1;
  const double radius = sht.options().radius;
  // A gradient is the wind without vorticity whose divergence is the Laplacian.
  const auto laplacian = [&](Index component, Index entry) {
    const Index l = entry / orders;
    return static_cast<double>(-component * l * (l + 1)) / (radius * radius);
  };
  compare("gradient", last_fields(step, {"coefficients", "coefficients"}, laplacian),
          last_fields(step, {"eastward", "northward"}, plain));
  if (!step["u_eastward"].present()) return;
  std::vector<double> circles(sht.grid().points());
  for (Index ring = 0, point = 0; const double latitude : sht.grid().latitudes()) {
    for (const Index end = sht.grid().ring_offset(++ring); point < end; ++point)
      circles[sums[0].place(point)] = radius * std::cos(latitude * std::numbers::pi / 180);
  }
  const auto by_longitude = [&](Index, Index entry) {
    return std::complex<double>(0, static_cast<double>(entry % orders));
  };
  compare("wind_eastward", last_fields(step, {"vorticity", "divergence"}, by_longitude),
          last_fields(step, {"u_eastward", "v_eastward"}, [&](Index, Index point) { return circles[point]; }));
}

/// The inner product of the outputs of an operation in one step with the same arrays of another.
double dot_of_outputs(const Operation& operation, Step& a, Step& b) {
  double sum = 0;
  for (const StepArray& array : a.arrays()) sum += array.is_output_of(operation) ? dot(array.values, b[array.name]) : 0;
  return sum;
}

}  // namespace

void check_step(const Job& job, Report& report) {
  const SyntheticCase problem = synthetic_case(job.options());
  ModelSHT sht = make_step_transform(job, problem);
  std::optional<ModelSHT> serial;
  job.on_root([&] { serial.emplace(serial_mesh(job), problem.grid, problem.spectrum, serial_options(sht.options())); });
  const double tolerance = expects_same_bits(job) ? 0 : 2 * accuracy_bound(sht);
  report.subject(describe_step(job, sht, problem.fields));

  for (const std::size_t forward : {0, 2}) {
    std::array<std::optional<Step>, 2> found;
    report.section(std::string(operations[forward].name) + " and its adjoint, against a serial run in dense arrays",
                   "serial", "distributed");
    for (const std::size_t i : {0, 1}) {
      const Operation& operation = operations[forward + i];
      job.on_root([&] { found[i] = random_step(*serial, problem.fields, 100 * i); });
      run_on_mesh(job, sht, operation, problem.fields, found[i]);
      job.on_root([&] {
        Step expected = random_step(*serial, problem.fields, 100 * i);
        (*serial.*operation.on_sets)(expected.sets(operation), {});
        for (const StepArray& array : expected.arrays()) {
          if (array.is_output_of(operation))
            report.compare(std::string(i == 0 ? "step_" : "adjoint_") + array.name, reals_of(array.values),
                           reals_of((*found[i])[array.name]), tolerance);
        }
      });
    }
    job.on_root([&] {
      const Operation& operation = operations[forward];
      auto& [there, back] = found;
      report.section("Their identity, relative to |Ax| |y|", "<Ax, y>", "<x, A'y>");
      report.compare_scalars(
          std::string("step_") + operation.name + "_identity", dot_of_outputs(operation, *there, *back),
          dot_of_outputs(operations[forward + 1], *back, *there),
          std::sqrt(dot_of_outputs(operation, *there, *there) * dot_of_outputs(operation, *back, *back)),
          by_precision(sht.dtype(), 1e-6, 1e-13));
      if (!operation.of_analysis) check_synthesis_directly(sht, *there, report);
    });
  }
}

}  // namespace tesseral::cli
