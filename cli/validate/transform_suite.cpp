#include <cmath>
#include <set>

#include "arrays.hpp"
#include "files/input.hpp"
#include "operations.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "validate/references.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

/// Whole arrays, on rank 0. Both are [component, field, ...], with coefficients as [l, m] in any layout.
struct Inputs {
  Tensor grid;
  Tensor coefficients;

  const Tensor& of(const Operation& operation) const { return operation.to_grid ? coefficients : grid; }
};

/// The files' first fields, from one variable after another. Coefficients are put on their grid.
SyntheticCase read_fields(const Job& job, Tensor& fields) {
  const Options& options = job.options();
  const DType dtype = options.dtype.value_or(DType::f64);
  Input input(job, Input::Grids::one);
  const Domain& domain = input.domains()[0];
  const Grid& grid = domain.grid;
  Index count = 0;
  for (std::size_t variable = 0; variable < input.names().size(); ++variable)
    count = std::min(count + input.fields(variable), options.fields.value_or(8));
  if (count == 0) throw FileError(options.inputs[0], "it holds no fields: a dimension of its variables is empty");
  const Spectrum spectrum = domain.spectrum(options, grid.max_exact_truncation());
  job.on_root([&] {
    const Spectrum held = domain.coefficients ? spectrum : Spectrum::triangular(0);
    RealSHT serial(serial_mesh(job), grid, held, {.dtype = dtype, .mode = AnalysisMode::quadrature});
    fields = serial.make_grid({1, count});
    Tensor coefficients = serial.make_coefficients({1, count});
    const View read = (domain.coefficients ? coefficients : fields).view().select(0, 0);
    std::size_t variable = 0;
    for (Index taken = 0; taken < count; taken += input.fields(variable++)) {
      const Index part = std::min(count - taken, input.fields(variable));
      if (part > 0) input.read({{variable}}, {held, SpectralLayout::rectangular}, 0, {read.slice(0, taken, part)});
    }
    if (domain.coefficients) serial.synthesis(coefficients, fields);
  });
  return {grid, Spectrum::trapezoidal(spectrum.truncation(), spectrum.max_order()), dtype, count};
}

/// Noise in the coefficients that count, and zeros in those that the transform ignores. Vorticity and divergence grow
/// with the degree, so that the winds are white.
Tensor random_coefficients(const AnyTransform& sht, Index fields) {
  const Shape field{sht->spectrum().truncation() + 1, sht->spectrum().max_order() + 1};
  Tensor tensor = random_tensor(Shape{sht.components(), fields}.concat(field), complex_of(sht->dtype()), 2);
  for (Index row = 0; row < sht.components() * fields * field[0]; ++row) {
    const Index l = row % field[0];
    std::vector<double> values =
        reals_of(tensor.view().select(0, row / field[0] / fields).select(0, row / field[0] % fields).select(0, l));
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] *=
          i == 1 || i / 2 > l ? 0 : (sht.components() == 1 ? 1 : static_cast<double>(l) / sht->options().radius);
    }
    assign_reals(tensor, 2 * row * field[1], values);
  }
  return tensor;
}

/// Splits the input, runs the operation on the transform's mesh, and gathers the result on its rank 0.
Tensor run_whole(AnyTransform& sht, const Operation& operation, const ConstView& input, Index fields) {
  Tensor grid = sht->make_grid({sht.components(), fields});
  Tensor coefficients = sht->make_coefficients({sht.components(), fields});
  if (operation.to_grid) {
    distribute_coefficients(*sht, input, coefficients);
    sht.run(operation, coefficients, grid);
    return collect(sht->mesh(), sht->grid_layout(), grid);
  }
  distribute(sht->mesh(), sht->grid_layout(), input, grid);
  sht.run(operation, grid, coefficients);
  return collect_coefficients(*sht, coefficients, {sht.components(), fields});
}

std::string check_name(const AnyTransform& sht, const char* name, const char* suffix = "") {
  return std::string(sht.components() == 2 ? "wind_" : "") + name + suffix;
}

void check_direct_sums(const AnyTransform& sht, const Inputs& inputs, const std::vector<Tensor>& results,
                       Report& report) {
  report.section("Sampled rings and orders of the first and last field, against sums in long double", "direct",
                 "distributed");
  const reference::DirectSums sums = direct_sums_for(*sht, sht.components() == 2);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const Operation& operation = operations[i];
    const auto which = operation.of_analysis ? reference::Operator::analysis : reference::Operator::synthesis;
    Samples samples;
    for (const Index field : std::set<Index>{0, inputs.grid.shape()[1] - 1}) {
      const auto pick = [field](const Tensor& tensor) { return tensor.view().select(1, field); };
      (operation.to_grid ? sample_rings : sample_orders)(sums, which, sht->grid(), pick(inputs.of(operation)),
                                                         pick(results[i]), samples);
    }
    const char* const suffix = operation.of_analysis && iterates(*sht) ? "_plain_direct" : "_direct";
    report.compare(check_name(sht, operation.name, suffix), samples.direct, samples.computed, accuracy_bound(*sht));
  }
}

void check_adjoints(const AnyTransform& sht, const Inputs& inputs, const std::vector<Tensor>& results, Report& report) {
  report.section("Adjoint identities, relative to |Ax| |y|", "<Ax, y>", "<x, A'y>");
  for (const std::size_t i : {0, 2}) {
    const Tensor& x = inputs.of(operations[i]);
    const Tensor& y = inputs.of(operations[i + 1]);
    report.compare_scalars(check_name(sht, operations[i].name, "_identity"), dot(results[i], y), dot(x, results[i + 1]),
                           std::sqrt(dot(results[i], results[i])) * std::sqrt(dot(y, y)),
                           by_precision(sht->dtype(), 1e-6, 1e-13));
  }
}

}  // namespace

void check_transform(const Job& job, bool winds, Report& report) {
  Inputs inputs;
  const SyntheticCase problem =
      job.options().inputs.empty() ? synthetic_case(job.options()) : read_fields(job, inputs.grid);
  const TransformOptions options = job.transform_options(problem.dtype, problem.fields);
  AnyTransform sht(winds, job.mesh(), problem.grid, problem.spectrum, options);
  job.on_root([&] {
    if (job.options().inputs.empty())
      inputs.grid = random_tensor(Shape{sht.components(), problem.fields}.concat(sht->grid_layout().global_shape()),
                                  problem.dtype, 1);
    inputs.coefficients = random_coefficients(sht, problem.fields);
  });

  std::vector<Tensor> results;
  results.reserve(operations.size());
  for (const Operation& operation : operations)
    results.push_back(run_whole(sht, operation, inputs.of(operation), problem.fields));
  const Tensor round_trip = is_exact(*sht) ? run_whole(sht, analysis, results[2], problem.fields) : Tensor();
  // Direct sums hold the plain sum that an iteration starts from. The round trip holds where a fit ends.
  std::vector<Tensor> plain_results;
  if (iterates(*sht)) {
    TransformOptions plain_options = options;
    plain_options.mode = AnalysisMode::quadrature;
    plain_options.iterations = 0;
    AnyTransform plain(winds, job.mesh(), problem.grid, problem.spectrum, plain_options);
    for (const Operation& operation : operations)
      plain_results.push_back(run_whole(plain, operation, inputs.of(operation), problem.fields));
  }
  const double tolerance = expects_same_bits(job) ? 0 : 2 * accuracy_bound(*sht);

  job.on_root([&] {
    AnyTransform serial(winds, serial_mesh(job), problem.grid, problem.spectrum, serial_options(options));
    report.subject(describe(*sht, problem.fields, winds) + "; " + name(options.split) + " split");
    report.section("Against a serial run", "serial", "distributed");
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const Operation& operation = operations[i];
      Tensor expected(results[i].shape(), results[i].dtype());
      serial.run(operation, inputs.of(operation), expected);
      report.compare(check_name(sht, operation.name), reals_of(expected), reals_of(results[i]), tolerance);
    }
    check_direct_sums(sht, inputs, iterates(*sht) ? plain_results : results, report);
    check_adjoints(sht, inputs, results, report);
    if (!is_exact(*sht)) return;
    report.section("Coefficients through synthesis and analysis", "before", "after");
    report.compare(check_name(sht, "round_trip"), reals_of(inputs.coefficients), reals_of(round_trip),
                   2 * accuracy_bound(*sht));
  });
}

}  // namespace tesseral::cli
