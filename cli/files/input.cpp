#include "files/input.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "arrays.hpp"
#include "files/coefficient_file.hpp"
#include "files/grid_file.hpp"
#include "files/json_forms.hpp"

namespace tesseral::cli {

Input::Input(const Job& job, Contents contents, const Choice& choose) : options_(job.options()) {
  const Json found = job.from_root([&] { return open(contents, choose); });
  grid_ = grid_from_json(found["grid"]);
  if (found.contains("spectrum")) spectrum_ = spectrum_from_json(found["spectrum"]);
  found["names"].get_to(names_);
  found["fields"].get_to(fields_);
}

Json Input::open(Contents contents, const Choice& choose) {
  file_ = std::make_unique<NetcdfFile>(options_.input);
  const bool has_coefficients = is_coefficient_file(*file_);
  if (has_coefficients && contents == Contents::fields)
    file_->refuse("it already holds coefficients; `tesseral synthesize` turns them into fields");
  const std::vector<std::string> names = choose ? choose(*file_) : options_.variables;
  Json found;
  if (has_coefficients || contents == Contents::coefficients) {
    const CoefficientFile opened(*file_, names);
    variables_ = opened.variables();
    stored_ = opened.source_grid();
    found["spectrum"] = to_json(opened.spectrum());
  } else {
    const GridFile opened(*file_, names);
    variables_ = opened.variables();
    stored_ = opened.stored();
  }
  for (const auto& [dimension, index] : options_.at) {
    bool is_known = false;
    for (FieldVariable& variable : variables_) is_known = variable.select(dimension, index) || is_known;
    if (!is_known)
      file_->refuse("--at names " + dimension + ", which is no leading dimension of " + joined(names_of(variables_)));
  }
  if (!file_->groups().empty()) warn("only the root group was read, and not " + joined(file_->groups()));
  found["grid"] = to_json(stored_->grid);
  found["names"] = names_of(variables_);
  for (const FieldVariable& variable : variables_) found["fields"].push_back(variable.fields());
  return found;
}

Index Input::total_fields() const { return std::accumulate(fields_.begin(), fields_.end(), Index{0}); }

void Input::refuse_missing(const FieldVariable& variable, Index from) const {
  std::vector<double> values(variable.field_size());
  std::vector<std::string> place;
  Index missing = 0;
  Index spoilt = 0;
  Index field = from;
  // The count stops where a file that only claims its size would keep it going for hours.
  for (const Index end = from + 1 + (Index{1} << 26) / variable.field_size(); field < std::min(end, variable.fields());
       ++field) {
    const Index found = variable.read(field, std::span(values));
    missing += found;
    spoilt += found > 0 ? 1 : 0;
    if (found == 0 || !place.empty()) continue;
    for (const Index index : variable.position(field))
      place.push_back(variable.leading()[place.size()].name + " index " + std::to_string(index));
    const Index at = std::ranges::find_if(values, [](double value) { return std::isnan(value); }) - values.begin();
    const Index row_size = variable.field_size() / variable.field_dimension(0).length;
    place.push_back(spectrum_ ? "degree " + std::to_string(at / row_size)
                              : formatted("latitude %g, longitude %g", stored_->latitudes[at / row_size],
                                          stored_->longitudes[at % row_size]));
  }
  const std::string among = field < variable.fields() ? "its first " + std::to_string(field) : std::to_string(field);
  file_->refuse(variable.name() + " has " + std::to_string(missing) + " missing or non-finite value" +
                (missing == 1 ? "" : "s") +
                (variable.fields() > 1 ? " in " + std::to_string(spoilt) + " of " + among + " fields" : "") +
                ", the first at " + joined(place) +
                (ValueCoding(*file_, variable.variable()).has_valid_range()
                     ? " (values outside its valid_range, valid_min or valid_max count as missing)"
                     : "") +
                "; a transform needs a value at every point, and --fill VALUE gives them one");
}

/// From one field's stored columns to the grid's points.
template <class T>
void Input::arrange(std::size_t variable, std::span<const T> stored, std::span<T> values) {
  const std::vector<Index>& columns = stored_->columns;
  const Index repeat = stored_->repeat.value_or(-1);
  double difference = 0;
  double largest = 0;
  for (Index ring = 0; ring < grid_->rings(); ++ring) {
    const T* from = &stored[ring * columns.size()];
    T* to = &values[ring * grid_->longest_ring()];
    for (Index k = 0; k < std::ssize(columns); ++k) {
      if (k != repeat) to[columns[k]] = from[k];
      largest = std::max<double>(largest, std::abs(from[k]));
    }
    if (repeat >= 0) difference = std::max<double>(difference, std::abs(from[repeat] - to[columns[repeat]]));
  }
  // The two columns of a computed field differ by rounding.
  if (difference > 1e-6 * largest) repeat_differences_[variable] = std::max(repeat_differences_[variable], difference);
}

template <class T>
void Input::read(std::size_t variable, Index first, std::span<T> values, Index count) {
  const FieldVariable& source = variables_[variable];
  if (first == 0) source.keep_chunks(true);
  std::vector<T> apart(spectrum_ || stored_->is_plain() ? 0 : count * source.field_size());
  const std::span<T> stored = apart.empty() ? values : std::span(apart);
  if (const Index missing = source.read(first, stored); missing > 0) {
    if (!options_.fill) refuse_missing(source, first);
    std::ranges::replace_if(stored, [](T value) { return std::isnan(value); }, static_cast<T>(*options_.fill));
    filled_[variable] += missing;
  }
  if (const std::optional<double> doubtful = ValueCoding(*file_, source.variable()).doubtful_value()) {
    if (const Index found = std::ranges::count(stored, static_cast<T>(*doubtful)); found > 0)
      doubtful_[variable] += found;
  }
  for (Index field = 0; !apart.empty() && field < count; ++field)
    arrange<T>(variable, stored.subspan(field * source.field_size(), source.field_size()),
               values.subspan(field * grid_->points()));
  if (first + count == source.fields()) source.keep_chunks(false);
}

void Input::read(std::size_t variable, Index first, const View& fields) {
  with_reals(fields, [&](auto values) { read(variable, first, values, fields.shape()[0]); });
}

std::vector<std::string> Input::warnings() const {
  std::vector<std::string> all = warnings_;
  for (const auto& [variable, count] : filled_)
    all.push_back(names_[variable] + " had " + std::to_string(count) +
                  formatted(" missing values, which were set to %g", *options_.fill));
  for (const auto& [variable, count] : doubtful_) {
    all.push_back(names_[variable] + " has netCDF's default fill value at " + std::to_string(count) +
                  " points, which were taken as packed data; if they are missing, declare a _FillValue");
  }
  for (const auto& [variable, difference] : repeat_differences_) {
    all.push_back(
        names_[variable] +
        formatted("'s repeated cyclic column at longitude %g differs from the first by up to %.3g, and was dropped",
                  stored_->longitudes[*stored_->repeat], difference));
  }
  return all;
}

}  // namespace tesseral::cli
