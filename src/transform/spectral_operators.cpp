#include "tesseral/spectral_operators.hpp"

#include <numbers>
#include <numeric>

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "tesseral/detail/stand_in.hpp"
#include "transform/degree_powers.hpp"
#include "transform/degree_table.hpp"
#include "transform/order_norms.hpp"
#include "transform/scalings.hpp"
#include "transform/transform_state.hpp"
#include "transform/truncation_change.hpp"

namespace tesseral {
namespace {

/// The rows of the table of factors on the device.
enum FactorRow : int { ones, laplacians, inverse_laplacians, given, factor_rows };

enum class Reduction {
  spectrum,        ///< The inputs' squares, added, by degree.
  cross_spectrum,  ///< The product of two inputs, by degree.
  norm,            ///< One number for each field.
};

void store_by_degree(const StridedRow<double>& row, std::span<const long double> means) {
  for (Index l = 0; l < std::ssize(means); ++l) row[l] = static_cast<double>(means[l]);
}

/// The part of some spectra that a table describes, which may have fewer rows and columns.
template <class AnyView>
AnyView first_entries(const AnyView& spectra, const DegreeTable& table) {
  const int last = -1 - trailing_levels(spectra, table.field_dims);
  const AnyView columns = spectra.slice(last, 0, (real_of(spectra.dtype()) == spectra.dtype() ? 2 : 1) * table.columns);
  return table.field_dims == 2 ? columns.slice(last - 1, 0, table.rows) : columns;
}

std::vector<double> standard_factors(Index degrees, double radius) {
  std::vector<double> factors(factor_rows * degrees);
  for (Index l = 0; l < degrees; ++l) {
    const auto eigenvalue = static_cast<double>(-l * (l + 1));
    factors[ones * degrees + l] = 1;
    factors[laplacians * degrees + l] = eigenvalue / (radius * radius);
    factors[inverse_laplacians * degrees + l] = l == 0 ? 0 : radius * radius / eigenvalue;
  }
  return factors;
}

}  // namespace

struct SpectralOperators::State {
  explicit State(const Transform& transform)
      : mesh(transform.mesh()),
        backend(*state_of(mesh.group()).backend),
        spectrum(transform.spectrum()),
        layout(transform.coefficient_layout()),
        orders(layout.is_packed() ? layout.orders() : std::vector<OrderRun>()),
        options(transform.options()),
        identity(transform.state().identity),
        degrees(spectrum.truncation() + 1),
        entries(backend, layout, spectrum.truncation()),
        factors(upload(backend, {standard_factors(degrees, options.radius).data(), {factor_rows * degrees}})),
        powers(holders(), entries.table),
        partial(degrees * powers.capacity()),
        weights_of_norm(degrees) {
    for (Index l = 0; l < degrees; ++l) {
      const long double factor = normalization_factor(spectrum.options().normalization, l);
      to_means.push_back(1 / (4 * std::numbers::pi_v<long double> * factor * factor));
    }
  }

  /// The ranks among which one field is divided.
  const Group& holders() const { return layout.divides_levels() ? mesh.group(mesh.axes()[0].name) : mesh.group(); }

  /// Whether the other's coefficients are a corner of this rank's array.
  bool holds_all_of(const State& other) const {
    return mesh.group().size() == 1 && !layout.is_packed() && other.degrees <= degrees &&
           other.spectrum.max_order() <= spectrum.max_order();
  }

  /// Returns the leading dimensions.
  Shape check_input(const char* argument, const ConstView& view) const {
    const Shape stored = layout.block().stored;
    if (view.dtype() != options.dtype || !view.present()) {
      check_argument(mesh.group(), argument, view, complex_of(options.dtype));
      return check_trailing_shape(argument, view, stored);
    }
    check_argument(mesh.group(), argument, view, options.dtype);
    const Shape leading = view.ndim() < stored.size() ? Shape() : leading_of_spectra(view, stored.size());
    const Shape wanted = shape_of_spectra(options.dtype, leading, stored);
    if (view.shape() != wanted) {
      fail(Status::shape_mismatch, argument, " has shape ", view.shape(), "; it must be complex, or real in the shape ",
           wanted, ", with real and imaginary parts in turn and the level last");
    }
    return leading;
  }

  void check_output(const Shape& leading, const ConstView& input, const View& output, bool may_be_input) const {
    check_argument(mesh.group(), "output", output, input.dtype());
    check_shape("output", output, shape_of_spectra(input.dtype(), leading, layout.block().stored));
    check_writable("output", output);
    if (!may_be_input || !same_elements(input, output)) check_disjoint("output", output, "input", input);
  }

  void check_by_degree(const char* argument, std::span<const double> numbers) const {
    if (std::ssize(numbers) != degrees)
      fail(Status::shape_mismatch, argument, " has ", numbers.size(), " entries; it must have ", degrees,
           ", one for each degree");
  }

  double* factors_of(FactorRow row) const { return reinterpret_cast<double*>(factors.get()) + row * degrees; }

  void scale(const char* call, FactorRow row, const ConstView& input, const View& output, const Execution& execution,
             std::span<const double> own_factors = {}) const {
    const DefaultFloatMode mode;
    check_alone(call, [&] {
      if (row == given) check_by_degree("factors", own_factors);
      check_output(check_input("input", input), input, output, true);
    });
    if (row == given) {
      backend.copy({own_factors.data(), {degrees}}, {factors_of(given), {degrees}, backend.device()}, execution.stream);
      backend.synchronize(execution.stream);
    }
    backend.scale_degrees({entries.table, factors_of(row), input, output}, execution.stream);
  }

  /// Calls `store(row, means)` with each field's row of `result`, and what each degree adds to the mean of its terms.
  template <class Store>
  void reduce(const char* call, std::initializer_list<Argument> inputs, Reduction reduction, const char* result_name,
              const View& result, const Execution& execution, const Store& store,
              std::optional<std::span<const double>> weights = {}) {
    const DefaultFloatMode mode;
    const bool by_degree = reduction != Reduction::norm;
    const bool is_cross = reduction == Reduction::cross_spectrum;
    Shape leading;
    agree_on_call(mesh.group(), call, [&](Terms& terms) {
      const Argument& first = *inputs.begin();
      leading = check_input(first.name, first.view);
      if (weights) check_by_degree("weights", *weights);
      check_view(result_name, result);
      check_dtype(result_name, result, DType::f64);
      if (!result.device().is_cpu())
        fail(Status::device_mismatch, result_name, " is on ", result.device(), "; it must be on the cpu");
      check_shape(result_name, result, by_degree ? leading.concat({degrees}) : leading);
      check_writable(result_name, result);
      for (const Argument& input : inputs) {
        check_argument(mesh.group(), input.name, input.view, first.view.dtype());
        check_shape(input.name, input.view, first.view.shape());
        check_disjoint(result_name, result, input.name, input.view);
      }
      terms.add("the leading dimensions", layout.divides_levels() ? Shape() : leading);
      terms.add("the first input", first.name);
      terms.add("the number of inputs", inputs.size());
      terms.add("which transform they use", identity);
    });
    // Each column holds levels of its own, and the other columns must hear of its failure.
    if (layout.divides_levels()) {
      agree_on_call(mesh.group(), call, [&](Terms&) {
        agree_on_call(holders(), "a column of the mesh",
                      [&](Terms& terms) { terms.add("the leading dimensions", leading); });
      });
    }
    const Indexer rows(result, by_degree ? 1 : 0);
    const auto row_of = [&](Index field) {
      return StridedRow<double>{static_cast<double*>(result.data()) + rows(field),
                                by_degree ? result.strides()[-1] : 0};
    };
    for_each_batch(leading.elements(), powers.capacity(), [&](Range batch) {
      const bool is_plain = !by_degree && order_norms;
      const Range fields = is_plain ? find_plain_norms(inputs.begin()->view, weights, batch, row_of) : batch;
      if (fields.empty()) return;
      find_means(inputs, is_cross, fields, execution);
      for (Index field = fields.begin; field < fields.end; ++field) {
        if (is_plain && order_norms->is_sound(field - batch.begin)) continue;
        store(row_of(field), std::span<const long double>(partial).subspan((field - fields.begin) * degrees, degrees));
      }
    });
  }

  /// Fills `partial`.
  void find_means(std::initializer_list<Argument> inputs, bool is_cross, Range fields, const Execution& execution) {
    for (const Argument& input : std::span(inputs).first(is_cross ? 1 : inputs.size())) {
      powers.find(input.view, is_cross ? &inputs.begin()[1].view : nullptr, fields, execution.stream);
      for (Index field = 0; field < fields.size(); ++field) {
        long double* const means = &partial[field * degrees];
        for (Index l = 0; l < degrees; ++l)
          means[l] = powers.at(field, l) * to_means[l] + (&input == inputs.begin() ? 0 : means[l]);
      }
    }
  }

  /// Stores the norms that plain sums get right. Returns some fields that include all the others.
  template <class RowOf>
  Range find_plain_norms(const ConstView& input, std::optional<std::span<const double>> weights, Range fields,
                         const RowOf& row_of) {
    for (Index l = 0; l < degrees; ++l)
      weights_of_norm[l] = static_cast<double>(to_means[l] * (weights ? (*weights)[l] : 1));
    OrderNorms& norms = order_norms.value();
    norms.find(input, weights_of_norm, fields);
    Range left{fields.end, fields.begin};
    for (Index field = fields.begin; field < fields.end; ++field) {
      row_of(field)[0] = std::sqrt(norms.at(field - fields.begin));
      if (!norms.is_sound(field - fields.begin)) left = {std::min(left.begin, field), field + 1};
    }
    return left;
  }

  Mesh mesh;
  Backend& backend;
  Spectrum spectrum;
  Layout layout;
  std::vector<OrderRun> orders;
  TransformOptions options;
  Index identity;  ///< The transform's.
  Index degrees;
  OwnedDegreeTable entries;
  Memory factors;
  DegreePowers powers;
  std::optional<OrderNorms> order_norms;
  std::vector<long double> to_means;  ///< By degree, from a sum of squared coefficients to its share of the mean.
  std::vector<long double> partial;   ///< Those shares, as [field][degree].
  std::vector<double> weights_of_norm;
};

SpectralOperators::SpectralOperators(const Transform& transform) {
  const DefaultFloatMode mode;
  agree(transform.mesh().group(), "SpectralOperators", [&](Terms& terms) {
    state_ = std::make_unique<State>(transform);
    terms.add("which transform they use", state_->identity);
  });
}

SpectralOperators::SpectralOperators(SpectralOperators&& other) noexcept = default;
SpectralOperators& SpectralOperators::operator=(SpectralOperators&& other) noexcept = default;
SpectralOperators::~SpectralOperators() = default;

SpectralOperators::State& SpectralOperators::state() const {
  if (!state_) fail(Status::invalid_argument, "the operators were moved from");
  return *state_;
}

void detail::sum_norms_by_order(SpectralOperators& operators) {
  auto& state = state_of(operators);
  if (!state.layout.is_packed() || !state.backend.device().is_cpu())
    fail(Status::invalid_argument, "norms are only summed by order in a packed layout on the cpu");
  state.order_norms.emplace(state.holders(), state.entries.table, state.powers.capacity());
}

void SpectralOperators::laplacian(const ConstView& input, const View& output, const Execution& execution) {
  state().scale("laplacian", laplacians, input, output, execution);
}

void SpectralOperators::inverse_laplacian(const ConstView& input, const View& output, const Execution& execution) {
  state().scale("inverse_laplacian", inverse_laplacians, input, output, execution);
}

void SpectralOperators::scale_by_degree(std::span<const double> factors, const ConstView& input, const View& output,
                                        const Execution& execution) {
  state().scale("scale_by_degree", given, input, output, execution, factors);
}

void SpectralOperators::change_truncation(const ConstView& input, const SpectralOperators& target, const View& output,
                                          const Execution& execution) {
  const DefaultFloatMode mode;
  const State& from = state();
  std::optional<TruncationChange> change;
  agree_on_call(from.mesh.group(), "change_truncation", [&](Terms& terms) {
    const State& to = target.state();
    if (!are_on_one_mesh(from.mesh, to.mesh) || from.options.dtype != to.options.dtype ||
        from.options.layout != to.options.layout || from.spectrum.options() != to.spectrum.options() ||
        from.options.radius != to.options.radius || from.options.basis != to.options.basis)
      fail(
          Status::invalid_argument,
          "target has another mesh, dtype, kind of layout, normalization, phase, radius or basis; these must be equal");
    const Shape leading = from.check_input("input", input);
    to.check_output(leading, input, output, &from == &to);
    terms.add("the leading dimensions", from.layout.is_packed() ? Shape() : leading);
    if (!from.layout.is_packed()) terms.add("the input's dtype", input.dtype());
    terms.add("which transforms they use", Shape{from.identity, to.identity});
    if (&from != &to && !from.holds_all_of(to))
      change.emplace(from.mesh.group(), from.layout, input, to.layout, output, execution).reserve();
  });
  const State& to = target.state();
  // A product with 1 copies, and clears what the input's ignored entries would bring along.
  const auto clean = [&](const DegreeTable& table, const ConstView& source, const View& into) {
    to.backend.scale_degrees({table, to.factors_of(ones), source, into}, execution.stream);
  };
  DegreeTable table = to.entries.table;
  if (!change) return clean(table, first_entries(input, table), output);
  if (to.degrees > from.degrees || to.spectrum.max_order() > from.spectrum.max_order())
    to.backend.zero(output, execution.stream);
  change->run(from.orders, to.orders);
  if (to.layout.is_packed()) {
    // Only order 0 has such entries.
    if (to.orders.empty() || to.orders.front().order > 0) return;
    table.columns = to.degrees;
    table.lines = 1;
  }
  clean(table, first_entries(output, table), first_entries(output, table));
}

void SpectralOperators::power_spectrum(const ConstView& coefficients, const View& power, const Execution& execution) {
  state().reduce("power_spectrum", {{"coefficients", coefficients}}, Reduction::spectrum, "power", power, execution,
                 store_by_degree);
}

void SpectralOperators::cross_spectrum(const ConstView& first, const ConstView& second, const View& power,
                                       const Execution& execution) {
  state().reduce("cross_spectrum", {{"first", first}, {"second", second}}, Reduction::cross_spectrum, "power", power,
                 execution, store_by_degree);
}

void SpectralOperators::kinetic_energy_spectrum(const ConstView& vorticity, const ConstView& divergence,
                                                const View& energy, const Execution& execution) {
  const long double radius = state().options.radius;
  const bool of_potentials = state().options.basis == WindBasis::spheroidal_toroidal;
  const auto reduce = [&](std::initializer_list<Argument> inputs) {
    state().reduce(
        "kinetic_energy_spectrum", inputs, Reduction::spectrum, "energy", energy, execution,
        [&](const StridedRow<double>& row, std::span<const long double> squares) {
          row[0] = 0;
          for (Index l = 1; l < std::ssize(squares); ++l) {
            const auto eigenvalue = static_cast<long double>(l * (l + 1));
            row[l] = static_cast<double>(squares[l] / 2 * (of_potentials ? eigenvalue : radius * radius / eigenvalue));
          }
        });
  };
  if (!divergence.present()) return reduce({{"vorticity", vorticity}});
  if (!vorticity.present()) return reduce({{"divergence", divergence}});
  reduce({{"vorticity", vorticity}, {"divergence", divergence}});
}

void SpectralOperators::norm(const ConstView& coefficients, const View& norms, const Execution& execution) {
  state().reduce("norm", {{"coefficients", coefficients}}, Reduction::norm, "norms", norms, execution,
                 [](const StridedRow<double>& row, std::span<const long double> squares) {
                   row[0] = static_cast<double>(std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0L)));
                 });
}

void SpectralOperators::weighted_norm(std::span<const double> weights, const ConstView& coefficients, const View& norms,
                                      const Execution& execution) {
  const auto store = [&](const StridedRow<double>& row, std::span<const long double> squares) {
    row[0] = static_cast<double>(std::sqrt(std::inner_product(squares.begin(), squares.end(), weights.begin(), 0.0L)));
  };
  state().reduce("weighted_norm", {{"coefficients", coefficients}}, Reduction::norm, "norms", norms, execution, store,
                 weights);
}

}  // namespace tesseral
