#include "files/input.hpp"

#include <cmath>
#include <set>

#include "arrays.hpp"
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

std::string on_different_grids(const FieldVariable& a, const FieldVariable& b) {
  return a.name + " and " + b.name + " lie on different grids, " + a.space->description() + " and " +
         b.space->description();
}

}  // namespace

Input::Input(const Job& job, Grids grids, const Choice& choose) : options_(job.options()) {
  const Json found = job.from_root([&] { return open(grids, choose); });
  for (const Json& domain : found["domains"]) {
    domains_.push_back({grid_from_json(domain["grid"])});
    if (domain.contains("spectrum"))
      domains_.back().coefficients = {spectrum_from_json(domain["spectrum"]), domain["layout"]};
  }
  output_grid_ = options_.grid.value_or(grid_from_json(found["output_grid"]));
  if (!options_.grid) why_no_output_grid_ = found.value("why_no_output_grid", "");
  for (const Json& pair : found["pairs"]) pairs_.push_back({pair["variables"], pair["is_wind"], pair["radius"]});
  found["domain_of"].get_to(domain_of_);
  found["names"].get_to(names_);
  found["unasked"].get_to(unasked_);
  found["fields"].get_to(fields_);
}

const Grid& Input::output_grid() const {
  if (!why_no_output_grid_.empty()) throw InputError(why_no_output_grid_);
  return output_grid_.value();
}

Json Input::open(Grids grids, const Choice& choose) {
  // Before the inputs, whose index can take minutes.
  for (const std::string& path : {options_.output, options_.plot}) {
    if (!path.empty()) check_output_path(path, options_);
  }
  source_ = open_source(options_);
  const std::vector<std::string> unselected = names_of(source_.unselected);
  const VariableChoice choice = choose ? choose(source_) : VariableChoice::by_options(source_, options_);
  variables_ = take_variables(source_, choice, options_);
  gaps_.assign(variables_.size(), gaps_for(options_, true));
  for (FieldVariable& term :
       options_.output.empty() ? std::vector<FieldVariable>() : level_terms(source_, variables_)) {
    if (grids == Grids::one && !term.space->matches(*variables_[0].space)) continue;
    gaps_.push_back(gaps_for(options_, false));
    variables_.push_back(std::move(term));
  }
  const auto by_name = index_by_name(variables_);
  std::vector<std::string> left_out = unselected;
  std::erase_if(left_out, [&](const std::string& name) { return by_name.contains(name); });
  if (!left_out.empty() && options_.variables.empty() && options_.command != "wind")
    warn("what has none of the selected fields was left out: " + joined(left_out));
  if (!source_.unread_groups.empty()) warn("only the root group was read, and not " + joined(source_.unread_groups));

  Json found = describe_domains(grids);
  found.update(
      {{"names", names_of(variables_)}, {"unasked", {choice.asked, choice.names.size()}}, {"pairs", Json::array()}});
  for (const FieldVariable& variable : variables_) found["fields"].push_back(variable.fields());
  for (const WindNames& pair : choice.pairs) {
    Batch batch{{}, !choice.are_vorticities && !by_name.at(pair[0])->space->spectrum};
    for (const std::string& name : pair) batch.variables.push_back(by_name.at(name) - variables_.data());
    found["pairs"].push_back(
        {{"variables", batch.variables}, {"is_wind", batch.is_wind}, {"radius", sphere_of(batch).radius}});
  }
  return found;
}

Json Input::describe_domains(Grids grids) {
  const FieldVariable& first = variables_[0];
  const StoredGrid usual = first.space->stored_grid().for_output();
  Json found{{"output_grid", to_json(usual.grid)}};
  std::vector<const Space*> spaces;
  for (const FieldVariable& variable : variables_) {
    const Space& space = *variable.space;
    const auto known = std::ranges::find_if(spaces, [&](const Space* other) { return other->matches(space); });
    found["domain_of"].push_back(known - spaces.begin());
    if (known != spaces.end()) continue;
    if (!spaces.empty() && grids == Grids::one)
      source_.refuse(on_different_grids(first, variable) + "; choose with --var");
    spaces.push_back(&space);
    const StoredGrid& stored = space.stored_grid();
    const StoredGrid own = stored.for_output();
    // A level's term goes wherever the chosen variables go.
    const bool is_term = gaps_[&variable - variables_.data()].rule() == Gaps::Rule::skip && !options_.skip_incomplete;
    if (own.grid != usual.grid && !own.has_points_of(usual) && !is_term)
      found["why_no_output_grid"] = source_.name() + ": " + on_different_grids(first, variable) +
                                    "; name the output's with --grid, or choose with --var";
    warn(stored.caveat());
    Json domain{{"grid", to_json(stored.grid)}};
    if (space.spectrum) domain.update({{"spectrum", to_json(*space.spectrum)}, {"layout", space.layout}});
    found["domains"].push_back(domain);
  }
  return found;
}

Sphere Input::sphere_of(const Batch& batch) const {
  if (options_.radius) return {*options_.radius, "that of --radius"};
  for (const std::size_t variable : batch.variables) {
    if (const std::optional<Sphere>& sphere = variables_[variable].sphere) return *sphere;
  }
  return {TransformOptions().radius, ""};
}

/// From one field's stored columns to the grid's points.
template <class T>
void Input::arrange(std::size_t variable, std::span<const T> stored, std::span<T> values) {
  const StoredGrid& given = variables_[variable].space->stored_grid();
  const std::vector<Index>& columns = given.columns;
  const Index repeat = given.repeat.value_or(-1);
  double difference = 0;
  double largest = 0;
  for (Index ring = 0; ring < given.grid.rings(); ++ring) {
    const T* from = &stored[ring * columns.size()];
    T* to = &values[ring * given.grid.longest_ring()];
    for (Index k = 0; k < std::ssize(columns); ++k) {
      if (k != repeat) to[columns[k]] = from[k];
      largest = std::max<double>(largest, std::abs(from[k]));
    }
    if (repeat >= 0) difference = std::max<double>(difference, std::abs(from[repeat] - to[columns[repeat]]));
  }
  // The two columns of a computed field differ by rounding.
  if (difference > 1e-6 * largest) repeat_differences_[variable] = std::max(repeat_differences_[variable], difference);
}

Gaps::Masks Input::read_variable(std::size_t variable, const CoefficientForm& wanted, Index first, const View& fields) {
  const FieldVariable& from = variables_[variable];
  const Index count = fields.shape()[0];
  const std::optional<CoefficientForm>& coefficients = domains_[domain_of_[variable]].coefficients;
  const bool is_as_wanted = coefficients ? *coefficients == wanted : from.space->stored_grid().is_plain();
  const Shape shape{count, from.field_size};
  Tensor apart = is_as_wanted ? Tensor() : Tensor(shape, real_of(fields.dtype()));
  const View stored = is_as_wanted ? View(fields.data(), real_of(fields.dtype()), shape) : apart.view();
  Gaps::Masks masks = gaps_[variable].treat(source_, from, first, stored, from.read(first, stored));
  for (Index field = 0; !is_as_wanted && field < count; ++field) {
    with_reals(fields.select(0, field), [&]<class T>(std::span<T> values) {
      const std::span<const T> given(stored.select(0, field).data<T>(), from.field_size);
      if (coefficients) {
        change_form(*coefficients, given, wanted, values);
      } else {
        arrange(variable, given, values);
      }
    });
  }
  return masks;
}

void Input::mend_poles(const Batch& wind, Index first, const std::vector<View>& arrays, const SliceGaps& gaps) {
  const StoredGrid& stored = variables_[wind.variables[0]].space->stored_grid();
  if (stored.is_list()) return;
  const std::vector<double> latitudes = stored.grid.latitudes();
  for (Index field = 0; field < arrays[0].shape()[0]; ++field) {
    // A value that was filled in is the user's choice.
    if (std::ranges::any_of(gaps.masks, [&](const Gaps::Masks& masks) { return masks.contains(first + field); }))
      continue;
    with_reals(arrays[0].select(0, field), [&]<class T>(std::span<T> u) {
      const int rows =
          rebuild_pole_rows(stored.grid, latitudes, u, std::span(arrays[1].select(0, field).data<T>(), u.size()));
      if (rows > 0) rebuilt_pole_rows_[wind.variables] += rows;
    });
  }
}

SliceGaps Input::read(const Batch& batch, const CoefficientForm& wanted, Index first, const std::vector<View>& arrays) {
  SliceGaps gaps;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    gaps.masks.push_back(read_variable(batch.variables[i], wanted, first, arrays[i]));
    if (gaps_[batch.variables[i]].rule() != Gaps::Rule::skip) continue;
    for (const auto& [field, mask] : gaps.masks.back()) gaps.skipped.insert(field);
  }
  for (const Index field : gaps.skipped) {
    for (const View& array : arrays)
      with_reals(array.select(0, field - first), [](auto values) { std::ranges::fill(values, 0); });
  }
  if (batch.is_wind && !options_.keep_pole_rows) mend_poles(batch, first, arrays, gaps);
  return gaps;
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
    const StoredGrid& stored = variables_[variable].space->stored_grid();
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

}  // namespace tesseral::cli
