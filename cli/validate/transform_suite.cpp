#include <cmath>
#include <set>

#include "arrays.hpp"
#include "files/grid_file.hpp"
#include "operations.hpp"
#include "reference/direct_sums.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

/// Whole arrays, on rank 0. Both are [1, fields, ...].
struct Inputs {
  Tensor grid;
  Tensor coefficients;

  const Tensor& of(const Operation& operation) const { return operation.to_grid ? coefficients : grid; }
};

/// The file's first fields, from one variable after another.
SyntheticCase read_fields(const Job& job, Tensor& fields) {
  const Options& options = job.options();
  const DType dtype = options.dtype.value_or(DType::f64);
  const Json found = job.from_root([&] {
    const NetcdfFile file(options.input);
    const GridFile input(file, options.variables);
    Index available = 0;
    for (const FieldVariable& variable : input.variables()) available += variable.fields();
    const Index count = std::min(available, options.fields.value_or(8));
    if (count == 0) throw InputError(options.input + " holds no fields: a dimension of its variables is empty");
    const Grid& grid = input.grid();
    fields = Tensor({1, count, grid.rings(), grid.longest_ring()}, dtype);
    Index taken = 0;
    for (const FieldVariable& variable : input.variables()) {
      for (Index field = 0; field < variable.fields() && taken < count; ++field)
        assign_reals(fields, grid.points() * taken++, variable.read(field));
    }
    return Json{{"grid", to_json(grid)}, {"fields", count}};
  });
  const Grid grid = grid_from_json(found["grid"]);
  return {grid, spectrum_for(options, grid), dtype, found["fields"]};
}

/// Noise in the coefficients that count, and zeros in those that the transform ignores.
Tensor random_coefficients(const RealSHT& sht, Index fields) {
  const Shape field = sht.coefficient_layout().global_shape();
  Tensor tensor = random_tensor(Shape{1, fields}.concat(field), complex_of(sht.dtype()), 2);
  const std::vector<double> zeros(2 * field[1]);
  for (Index row = 0; row < fields * field[0]; ++row) {
    const Index kept = std::min(row % field[0] + 1, field[1]);
    assign_reals(tensor, 2 * row * field[1] + 1, std::span(zeros).first(1));
    assign_reals(tensor, 2 * (row * field[1] + kept), std::span(zeros).first(2 * (field[1] - kept)));
  }
  return tensor;
}

/// Splits the input, runs the operation on the transform's mesh, and gathers the result on its rank 0.
Tensor run_whole(RealSHT& sht, const Operation& operation, const ConstView& input, Index fields) {
  Tensor grid = sht.make_grid({1, fields});
  Tensor coefficients = sht.make_coefficients({1, fields});
  Tensor& source = operation.to_grid ? coefficients : grid;
  Tensor& target = operation.to_grid ? grid : coefficients;
  distribute(sht.mesh(), operation.to_grid ? sht.coefficient_layout() : sht.grid_layout(), input, source);
  (sht.*operation.run)(source, target, {});
  return collect(sht.mesh(), operation.to_grid ? sht.grid_layout() : sht.coefficient_layout(), target);
}

reference::DirectSums direct_sums_for(const RealSHT& sht) {
  const Grid& grid = sht.grid();
  const Spectrum& spectrum = sht.spectrum();
  return reference::DirectSums({name(grid.kind()), grid.rings(), grid.longest_ring(), grid.options().south_first,
                                grid.options().first_longitude, spectrum.truncation(), spectrum.max_order(),
                                name(spectrum.options().normalization), spectrum.options().phase});
}

/// Both ends of [0, size), the next one in, and a few between.
std::set<Index> sample_of(Index size) {
  return {0, std::min<Index>(1, size - 1), size / 7, size / 3, size / 2, 4 * size / 5, size - 1};
}

struct Samples {
  std::vector<double> direct;
  std::vector<double> computed;
};

void sample_rings(const reference::DirectSums& sums, reference::Operator which, const ConstView& input,
                  const ConstView& output, Samples& samples) {
  const std::vector<double> reals = reals_of(input);
  const std::span coefficients(reinterpret_cast<const reference::Complex*>(reals.data()), reals.size() / 2);
  const Index rings = output.shape()[0];
  for (const Index ring : sample_of(rings)) {
    // The bound is on whole fields. A ring by a pole stands for itself alone, and each other one for a quarter of the
    // rest.
    const double weight = ring <= 1 || ring == rings - 1 ? std::min(1.0, 4 / static_cast<double>(rings)) : 1;
    for (const double value : sums.ring(which, coefficients, ring)) samples.direct.push_back(weight * value);
    for (const double value : reals_of(output.select(0, ring))) samples.computed.push_back(weight * value);
  }
}

void sample_orders(const reference::DirectSums& sums, reference::Operator which, const ConstView& input,
                   const ConstView& output, Samples& samples) {
  const std::vector<double> field = reals_of(input);
  for (const Index order : sample_of(std::min(output.shape()[0], output.shape()[1]))) {
    for (const reference::Complex value : sums.order(which, field, order))
      samples.direct.insert(samples.direct.end(), {value.real(), value.imag()});
    for (const double value : reals_of(output.select(1, order))) samples.computed.push_back(value);
  }
}

void check_direct_sums(const RealSHT& sht, const Inputs& inputs, const std::vector<Tensor>& results, Report& report) {
  report.section("\nSampled rings and orders of the first and last field, against sums in long double", "direct",
                 "distributed");
  const reference::DirectSums sums = direct_sums_for(sht);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const Operation& operation = operations[i];
    const auto which = operation.of_analysis ? reference::Operator::analysis : reference::Operator::synthesis;
    Samples samples;
    for (const Index field : std::set<Index>{0, inputs.grid.shape()[1] - 1}) {
      const auto pick = [field](const Tensor& tensor) { return tensor.view().select(0, 0).select(0, field); };
      (operation.to_grid ? sample_rings : sample_orders)(sums, which, pick(inputs.of(operation)), pick(results[i]),
                                                         samples);
    }
    report.compare(std::string(operation.name) + "_direct", samples.direct, samples.computed, accuracy_bound(sht));
  }
}

void check_adjoints(const RealSHT& sht, const Inputs& inputs, const std::vector<Tensor>& results, Report& report) {
  report.section("\nAdjoint identities, relative to |Ax| |y|", "<Ax, y>", "<x, A'y>");
  for (const std::size_t i : {0, 2}) {
    const Tensor& x = inputs.of(operations[i]);
    const Tensor& y = inputs.of(operations[i + 1]);
    report.compare_scalars(std::string(operations[i].name) + "_identity", dot(results[i], y), dot(x, results[i + 1]),
                           std::sqrt(dot(results[i], results[i])) * std::sqrt(dot(y, y)),
                           sht.dtype() == DType::f32 ? 1e-6 : 1e-13);
  }
}

/// The CPU promises the same bits on any mesh, as long as all ranks run the same kernels.
bool expects_same_bits(const Job& job) {
  const std::string& own = job.world().instruction_set();
  const bool differs = job.from_root([&] { return own; }) != own;
  return Job::maximum(differs ? 1 : 0) == 0 && job.world().device().is_cpu();
}

}  // namespace

void check_transform(const Job& job, Report& report) {
  Inputs inputs;
  const SyntheticCase problem =
      job.options().input.empty() ? synthetic_case(job.options()) : read_fields(job, inputs.grid);
  const TransformOptions options = job.transform_options(problem.dtype, problem.fields);
  RealSHT sht(job.mesh(), problem.grid, problem.spectrum, options);
  job.on_root([&] {
    if (job.options().input.empty())
      inputs.grid = random_tensor(Shape{1, problem.fields}.concat(sht.grid_layout().global_shape()), problem.dtype, 1);
    inputs.coefficients = random_coefficients(sht, problem.fields);
  });

  std::vector<Tensor> results;
  results.reserve(operations.size());
  for (const Operation& operation : operations)
    results.push_back(run_whole(sht, operation, inputs.of(operation), problem.fields));
  const Tensor round_trip = is_exact(sht) ? run_whole(sht, operations[0], results[2], problem.fields) : Tensor();
  const double tolerance = expects_same_bits(job) ? 0 : 2 * accuracy_bound(sht);

  job.on_root([&] {
    const Group alone =
        Group::self({.threads = job.world().threads(), .instruction_set = job.world().instruction_set()});
    RealSHT serial(Mesh(alone, {{"h", 1}, {"w", 1}}), problem.grid, problem.spectrum, options);
    report.section(describe(sht, problem.fields) + "; " + name(options.split) + " split\n\nAgainst a serial run",
                   "serial", "distributed");
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const Operation& operation = operations[i];
      Tensor expected(results[i].shape(), results[i].dtype());
      (serial.*operation.run)(inputs.of(operation), expected, {});
      report.compare(operation.name, reals_of(expected), reals_of(results[i]), tolerance);
    }
    check_direct_sums(sht, inputs, results, report);
    check_adjoints(sht, inputs, results, report);
    if (!is_exact(sht)) return;
    report.section("\nCoefficients through synthesis and analysis", "before", "after");
    report.compare("round_trip", reals_of(inputs.coefficients), reals_of(round_trip), 2 * accuracy_bound(sht));
  });
}

}  // namespace tesseral::cli
