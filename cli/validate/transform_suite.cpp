#include <cmath>
#include <set>

#include "arrays.hpp"
#include "files/input.hpp"
#include "operations.hpp"
#include "reference/direct_sums.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

/// Whole arrays, on rank 0. Both are [component, field, ...], with coefficients as [l, m] in any layout.
struct Inputs {
  Tensor grid;
  Tensor coefficients;

  const Tensor& of(const Operation& operation) const { return operation.to_grid ? coefficients : grid; }
};

/// The file's first fields, from one variable after another.
SyntheticCase read_fields(const Job& job, Tensor& fields) {
  const Options& options = job.options();
  const DType dtype = options.dtype.value_or(DType::f64);
  Input input(job, Input::Contents::fields);
  const Grid& grid = input.grid();
  const Index count = std::min(input.total_fields(), options.fields.value_or(8));
  if (count == 0) throw InputError(options.input + " holds no fields: a dimension of its variables is empty");
  job.on_root([&] {
    fields = Tensor({1, count, grid.rings(), grid.longest_ring()}, dtype);
    for (Index variable = 0, taken = 0; taken < count; taken += input.fields(variable++))
      input.read(variable, 0,
                 fields.view().select(0, 0).slice(0, taken, std::min(count - taken, input.fields(variable))));
  });
  return {grid, spectrum_for(options, grid), dtype, count};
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

/// Whole coefficients as a packed triangle, or the reverse.
Tensor repacked(const Transform& sht, const ConstView& given, bool packs) {
  const Spectrum& spectrum = sht.spectrum();
  const Layout triangle = Layout::packed(spectrum, 1, 0);
  Tensor result(given.shape().first(2).concat(packs ? triangle.global_shape()
                                                    : Shape{spectrum.truncation() + 1, spectrum.max_order() + 1}),
                given.dtype());
  for (const OrderRun& run : triangle.orders()) {
    const auto order_of = [&](const auto& array, bool is_packed) {
      return is_packed ? array.slice(-1, run.offset, run.count)
                       : array.select(-1, run.order).slice(-1, run.order, run.count);
    };
    copy(order_of(given, !packs), order_of(result.view(), packs));
  }
  return result;
}

/// Splits the input, runs the operation on the transform's mesh, and gathers the result on its rank 0.
Tensor run_whole(AnyTransform& sht, const Operation& operation, const ConstView& input, Index fields) {
  Tensor grid = sht->make_grid({sht.components(), fields});
  Tensor coefficients = sht->make_coefficients({sht.components(), fields});
  const bool repacks = sht->coefficient_layout().is_packed() && input.present();
  if (operation.to_grid) {
    const Tensor packed = repacks ? repacked(*sht, input, true) : Tensor();
    distribute(sht->mesh(), sht->coefficient_layout(), repacks ? packed.view() : input, coefficients);
    sht.run(operation, coefficients, grid);
    return collect(sht->mesh(), sht->grid_layout(), grid);
  }
  distribute(sht->mesh(), sht->grid_layout(), input, grid);
  sht.run(operation, grid, coefficients);
  Tensor whole = collect(sht->mesh(), sht->coefficient_layout(), coefficients, Shape{sht.components(), fields});
  return repacks ? repacked(*sht, whole, false) : std::move(whole);
}

reference::DirectSums direct_sums_for(const AnyTransform& sht) {
  const Grid& grid = sht->grid();
  const Spectrum& spectrum = sht->spectrum();
  std::vector<Index> lengths(grid.rings());
  for (Index ring = 0; ring < grid.rings(); ++ring) lengths[ring] = grid.ring_length(ring);
  return reference::DirectSums({name(grid.kind()), lengths, grid.options().south_first, grid.options().first_longitude,
                                spectrum.truncation(), spectrum.max_order(), name(spectrum.options().normalization),
                                spectrum.options().phase,
                                needs_resampling(*sht) && sht->options().mode == AnalysisMode::exact,
                                sht.components() == 2, sht->options().radius});
}

/// Both ends of [0, size), the next one in, and a few between.
std::set<Index> sample_of(Index size) {
  return {0, std::min<Index>(1, size - 1), size / 7, size / 3, size / 2, 4 * size / 5, size - 1};
}

struct Samples {
  std::vector<double> direct;
  std::vector<double> computed;
};

void sample_rings(const reference::DirectSums& sums, reference::Operator which, const Grid& grid,
                  const ConstView& input, const ConstView& output, Samples& samples) {
  const std::vector<double> reals = reals_of(input);
  const std::span coefficients(reinterpret_cast<const reference::Complex*>(reals.data()), reals.size() / 2);
  const std::set<Index> rings = sample_of(grid.rings());
  const std::vector<double> direct = sums.rings(which, coefficients, {rings.begin(), rings.end()});
  auto next = direct.begin();
  for (Index component = 0; component < output.shape()[0]; ++component) {
    const std::vector<double> computed = reals_of(output.select(0, component));
    for (const Index ring : rings) {
      // The bound is on whole fields. A ring by a pole stands for itself alone, and each other one for a quarter of the
      // rest.
      const double weight =
          ring <= 1 || ring == grid.rings() - 1 ? std::min(1.0, 4 / static_cast<double>(grid.rings())) : 1;
      for (Index point = grid.ring_offset(ring); point < grid.ring_offset(ring + 1); ++point) {
        samples.direct.push_back(weight * *next++);
        samples.computed.push_back(weight * computed[point]);
      }
    }
  }
}

void sample_orders(const reference::DirectSums& sums, reference::Operator which, const Grid& /*grid*/,
                   const ConstView& input, const ConstView& output, Samples& samples) {
  const std::vector<double> field = reals_of(input);
  for (const Index order : sample_of(std::min(output.shape()[1], output.shape()[2]))) {
    for (const reference::Complex value : sums.order(which, field, order))
      samples.direct.insert(samples.direct.end(), {value.real(), value.imag()});
    for (const double value : reals_of(output.select(2, order))) samples.computed.push_back(value);
  }
}

std::string check_name(const AnyTransform& sht, const char* name, const char* suffix = "") {
  return std::string(sht.components() == 2 ? "wind_" : "") + name + suffix;
}

void check_direct_sums(const AnyTransform& sht, const Inputs& inputs, const std::vector<Tensor>& results,
                       Report& report) {
  report.section("Sampled rings and orders of the first and last field, against sums in long double", "direct",
                 "distributed");
  const reference::DirectSums sums = direct_sums_for(sht);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const Operation& operation = operations[i];
    const auto which = operation.of_analysis ? reference::Operator::analysis : reference::Operator::synthesis;
    Samples samples;
    for (const Index field : std::set<Index>{0, inputs.grid.shape()[1] - 1}) {
      const auto pick = [field](const Tensor& tensor) { return tensor.view().select(1, field); };
      (operation.to_grid ? sample_rings : sample_orders)(sums, which, sht->grid(), pick(inputs.of(operation)),
                                                         pick(results[i]), samples);
    }
    report.compare(check_name(sht, operation.name, "_direct"), samples.direct, samples.computed, accuracy_bound(*sht));
  }
}

void check_adjoints(const AnyTransform& sht, const Inputs& inputs, const std::vector<Tensor>& results, Report& report) {
  report.section("Adjoint identities, relative to |Ax| |y|", "<Ax, y>", "<x, A'y>");
  for (const std::size_t i : {0, 2}) {
    const Tensor& x = inputs.of(operations[i]);
    const Tensor& y = inputs.of(operations[i + 1]);
    report.compare_scalars(check_name(sht, operations[i].name, "_identity"), dot(results[i], y), dot(x, results[i + 1]),
                           std::sqrt(dot(results[i], results[i])) * std::sqrt(dot(y, y)),
                           sht->dtype() == DType::f32 ? 1e-6 : 1e-13);
  }
}

/// The CPU promises the same bits on any mesh, as long as all ranks run the same kernels.
bool expects_same_bits(const Job& job) {
  const std::string& own = job.world().instruction_set();
  const bool differs = job.from_root([&] { return own; }) != own;
  return Job::maximum(differs ? 1 : 0) == 0 && job.world().device().is_cpu();
}

}  // namespace

void check_transform(const Job& job, bool winds, Report& report) {
  Inputs inputs;
  const SyntheticCase problem =
      job.options().input.empty() ? synthetic_case(job.options()) : read_fields(job, inputs.grid);
  TransformOptions options = job.transform_options(problem.dtype, problem.fields);
  AnyTransform sht(winds, job.mesh(), problem.grid, problem.spectrum, options);
  job.on_root([&] {
    if (job.options().input.empty())
      inputs.grid = random_tensor(Shape{sht.components(), problem.fields}.concat(sht->grid_layout().global_shape()),
                                  problem.dtype, 1);
    inputs.coefficients = random_coefficients(sht, problem.fields);
  });

  std::vector<Tensor> results;
  results.reserve(operations.size());
  for (const Operation& operation : operations)
    results.push_back(run_whole(sht, operation, inputs.of(operation), problem.fields));
  const Tensor round_trip = is_exact(*sht) ? run_whole(sht, analysis, results[2], problem.fields) : Tensor();
  const double tolerance = expects_same_bits(job) ? 0 : 2 * accuracy_bound(*sht);

  job.on_root([&] {
    const Group alone =
        Group::self({.threads = job.world().threads(), .instruction_set = job.world().instruction_set()});
    options.layout = SpectralLayout::rectangular;
    AnyTransform serial(winds, Mesh(alone, {{"h", 1}, {"w", 1}}), problem.grid, problem.spectrum, options);
    report.subject(describe(*sht, problem.fields, winds) + "; " + name(options.split) + " split");
    report.section("Against a serial run", "serial", "distributed");
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const Operation& operation = operations[i];
      Tensor expected(results[i].shape(), results[i].dtype());
      serial.run(operation, inputs.of(operation), expected);
      report.compare(check_name(sht, operation.name), reals_of(expected), reals_of(results[i]), tolerance);
    }
    check_direct_sums(sht, inputs, results, report);
    check_adjoints(sht, inputs, results, report);
    if (!is_exact(*sht)) return;
    report.section("Coefficients through synthesis and analysis", "before", "after");
    report.compare(check_name(sht, "round_trip"), reals_of(inputs.coefficients), reals_of(round_trip),
                   2 * accuracy_bound(*sht));
  });
}

}  // namespace tesseral::cli
