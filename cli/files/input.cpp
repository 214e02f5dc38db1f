#include "files/input.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "arrays.hpp"
#include "files/choice.hpp"
#include "files/open_source.hpp"
#include "files/pole_rows.hpp"
#include "pending_file.hpp"
#include "source/json_forms.hpp"

namespace tesseral::cli {
namespace {

Gaps gaps_for(const Options& options, bool is_chosen) {
  if (options.fill) return {options.keep_mask ? Gaps::Rule::fill_and_keep_mask : Gaps::Rule::fill, *options.fill};
  // A field that the user did not ask for must not stop the others.
  return {options.skip_incomplete || !is_chosen ? Gaps::Rule::skip : Gaps::Rule::refuse, 0};
}

}  // namespace

Input::Input(const Job& job, const Choice& choose) : options_(job.options()) {
  const Json found = job.from_root([&] { return open(choose); });
  grid_ = grid_from_json(found["grid"]);
  output_grid_ = options_.grid.value_or(grid_from_json(found["output_grid"]));
  if (found.contains("spectrum")) coefficients_ = {spectrum_from_json(found["spectrum"]), found["layout"]};
  radius_ = found["radius"];
  found["names"].get_to(names_);
  found["fields"].get_to(fields_);
}

Json Input::open(const Choice& choose) {
  // Before the inputs, whose index can take minutes.
  for (const std::string& path : {options_.output, options_.plot}) {
    if (!path.empty()) check_output_path(path, options_);
  }
  source_ = open_source(options_.inputs);
  variables_ = take_variables(source_, choose ? choose(source_) : options_.variables, options_);
  gaps_.assign(variables_.size(), gaps_for(options_, true));
  if (!options_.output.empty()) {
    for (FieldVariable& term : level_terms(source_, variables_)) {
      gaps_.push_back(gaps_for(term.absence.empty() ? options_ : Options(), false));
      variables_.push_back(std::move(term));
    }
  }
  const StoredGrid& stored = space().stored_grid();
  if (!source_.unread_groups.empty()) warn("only the root group was read, and not " + joined(source_.unread_groups));
  if (stored.has_half_polar_cells) warn(stored.note_on_half_polar_cells());
  Json found{{"grid", to_json(stored.grid)},
             {"output_grid", to_json(stored.for_output().grid)},
             {"radius", sphere().radius},
             {"names", names_of(variables_)}};
  if (const std::optional<Spectrum>& spectrum = space().spectrum)
    found.update({{"spectrum", to_json(*spectrum)}, {"layout", space().layout}});
  for (const FieldVariable& variable : variables_) found["fields"].push_back(variable.fields());
  return found;
}

Sphere Input::sphere() const {
  if (options_.radius) return {*options_.radius, "that of --radius"};
  for (const FieldVariable& variable : variables_) {
    if (variable.sphere) return *variable.sphere;
  }
  return {TransformOptions().radius, ""};
}

Index Input::total_fields() const { return std::accumulate(fields_.begin(), fields_.end(), Index{0}); }

// A model fills a classic reduced grid up to T = 2 N - 1. Its rings are cut to where the orders that fold back are
// about 1e-5 of the others, which is more than rounding.
std::optional<Index> Input::model_truncation() const {
  if (options_.mode || coefficients_ || grid().kind() != GridKind::reduced_gauss) return std::nullopt;
  const Index truncation = std::min(grid().rings() - 1, (grid().longest_ring() - 1) / 2);
  return truncation > grid().max_exact_truncation() ? std::optional(truncation) : std::nullopt;
}

AnalysisMode Input::analysis_mode(const Spectrum& spectrum) const {
  if (coefficients_ || options_.mode == AnalysisMode::quadrature) return AnalysisMode::quadrature;
  if (spectrum.truncation() > grid().max_exact_truncation())
    return spectrum.truncation() <= model_truncation().value_or(-1) ? AnalysisMode::quadrature : AnalysisMode::exact;
  // A file holds degrees above the truncation too. On a regular grid, the plain sum would alias them into the result.
  return AnalysisMode::interpolant;
}

std::string Input::note_on_quadrature(const Spectrum& spectrum) const {
  if (!model_truncation() || analysis_mode(spectrum) != AnalysisMode::quadrature) return {};
  return "The reduced grid was analyzed by quadrature to T" + std::to_string(spectrum.truncation()) +
         ", as its model does; --mode exact stops at T" + std::to_string(grid().max_exact_truncation()) + ".\n";
}

/// From one field's stored columns to the grid's points.
template <class T>
void Input::arrange(std::size_t variable, std::span<const T> stored, std::span<T> values) {
  const std::vector<Index>& columns = space().stored_grid().columns;
  const Index repeat = space().stored_grid().repeat.value_or(-1);
  double difference = 0;
  double largest = 0;
  for (Index ring = 0; ring < grid().rings(); ++ring) {
    const T* from = &stored[ring * columns.size()];
    T* to = &values[ring * grid().longest_ring()];
    for (Index k = 0; k < std::ssize(columns); ++k) {
      if (k != repeat) to[columns[k]] = from[k];
      largest = std::max<double>(largest, std::abs(from[k]));
    }
    if (repeat >= 0) difference = std::max<double>(difference, std::abs(from[repeat] - to[columns[repeat]]));
  }
  // The two columns of a computed field differ by rounding.
  if (difference > 1e-6 * largest) repeat_differences_[variable] = std::max(repeat_differences_[variable], difference);
}

void Input::read_variable(std::size_t variable, const Transform& sht, Index first, const View& fields) {
  const FieldVariable& from = variables_[variable];
  const Index count = fields.shape()[0];
  const CoefficientForm wanted{sht.spectrum(), sht.options().layout};
  const bool is_as_wanted = coefficients_ ? *coefficients_ == wanted : space().stored_grid().is_plain();
  const Shape shape{count, from.field_size};
  Tensor apart = is_as_wanted ? Tensor() : Tensor(shape, real_of(fields.dtype()));
  const View stored = is_as_wanted ? View(fields.data(), real_of(fields.dtype()), shape) : apart.view();
  gaps_[variable].treat(source_, from, first, stored, from.read(first, stored));
  if (first + count == from.fields()) from.reader->rest();
  for (Index field = 0; !is_as_wanted && field < count; ++field) {
    with_reals(fields.select(0, field), [&]<class T>(std::span<T> values) {
      const std::span<const T> given(stored.select(0, field).data<T>(), from.field_size);
      if (coefficients_) {
        change_form(*coefficients_, given, wanted, values);
      } else {
        arrange(variable, given, values);
      }
    });
  }
}

void Input::mend_poles(const Batch& wind, Index first, const std::vector<View>& arrays) {
  const std::vector<double> latitudes = grid().latitudes();
  for (Index field = 0; field < arrays[0].shape()[0]; ++field) {
    // A value that was filled in is the user's choice.
    if (std::ranges::any_of(wind.variables, [&](std::size_t one) { return gaps_[one].has_gaps(first + field); }))
      continue;
    with_reals(arrays[0].select(0, field), [&]<class T>(std::span<T> u) {
      const int rows =
          rebuild_pole_rows(grid(), latitudes, u, std::span(arrays[1].select(0, field).data<T>(), u.size()));
      if (rows > 0) rebuilt_pole_rows_[wind.variables] += rows;
    });
  }
}

bool Input::is_skipped(const Batch& batch, Index field) const {
  return std::ranges::any_of(batch.variables, [&](std::size_t variable) {
    return gaps_[variable].rule() == Gaps::Rule::skip && gaps_[variable].has_gaps(field);
  });
}

void Input::read(const Batch& batch, const Transform& sht, Index first, const std::vector<View>& arrays) {
  for (std::size_t i = 0; i < arrays.size(); ++i) read_variable(batch.variables[i], sht, first, arrays[i]);
  for (Index field = 0; field < arrays[0].shape()[0]; ++field) {
    if (!is_skipped(batch, first + field)) continue;
    for (const View& array : arrays)
      with_reals(array.select(0, field), [](auto values) { std::ranges::fill(values, 0); });
  }
  if (batch.is_wind && !options_.keep_pole_rows) mend_poles(batch, first, arrays);
}

std::vector<std::string> Input::warnings() const {
  std::vector<std::string> all = source_.warnings;
  const auto add = [&](const std::vector<std::string>& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(warnings_);
  for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
    add(variables_[variable].warnings);
    add({gaps_[variable].summary(variables_[variable])});
    add(variables_[variable].reader->warnings());
  }
  for (const auto& [variable, difference] : repeat_differences_) {
    const StoredGrid& stored = space().stored_grid();
    all.push_back(
        names_[variable] +
        formatted("'s repeated cyclic column at longitude %g differs from the first by up to %.3g, and was dropped",
                  stored.longitudes[stored.repeat.value()], difference));
  }
  for (const auto& [wind, rows] : rebuilt_pole_rows_) {
    all.push_back(names_[wind[0]] + " and " + names_[wind[1]] + " have " + std::to_string(rows) +
                  " pole rows with one value all along, which no wind has; they were rebuilt from the rings next to "
                  "them, and --keep-pole-rows keeps them");
  }
  std::set<std::string> said{""};
  std::erase_if(all, [&](const std::string& warning) { return !said.insert(warning).second; });
  return all;
}

Spectrum spectrum_for(const Options& options, const Input& input, Index most) {
  const std::optional<CoefficientForm>& given = input.coefficients();
  if (const std::optional<Index> of_model = input.model_truncation()) {
    const Index truncation = options.truncation.value_or(std::min({*of_model, most, Spectrum::max_truncation}));
    return Spectrum::trapezoidal(truncation, options.max_order.value_or(truncation));
  }
  if (!given) return spectrum_for(options, input.grid(), most);
  const Spectrum& stored = given->spectrum;
  const Index truncation = options.truncation.value_or(std::min(stored.truncation(), most));
  const Index orders =
      truncation == stored.truncation() ? stored.max_order() : std::min(stored.max_order(), truncation);
  return Spectrum::trapezoidal(truncation, options.max_order.value_or(orders), stored.options());
}

}  // namespace tesseral::cli
