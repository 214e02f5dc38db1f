#include "files/gaps.hpp"

#include <cmath>

#include "arrays.hpp"

namespace tesseral::cli {
namespace {

std::string place_in(const Space& space, Index value) {
  if (!space.spectrum) return space.stored_grid().place(value);
  if (space.layout != SpectralLayout::rectangular) return "coefficient " + std::to_string(value / 2);
  return "degree " + std::to_string(value / 2 / (space.spectrum->max_order() + 1));
}

[[noreturn]] void refuse_missing(const Source& source, const FieldVariable& variable, Index from) {
  std::vector<double> values(variable.field_size);
  std::vector<std::string> place;
  Index missing = 0;
  Index spoilt = 0;
  Index field = from;
  // The count stops where a file that only claims its size would keep it going for hours.
  for (const Index end = from + 1 + (Index{1} << 26) / variable.field_size; field < std::min(end, variable.fields());
       ++field) {
    const Index found = variable.read(field, View(values.data(), {1, variable.field_size}));
    missing += found;
    spoilt += found > 0 ? 1 : 0;
    if (found == 0 || !place.empty()) continue;
    if (!variable.dimensions.empty()) place.push_back(variable.describe(variable.position(field)));
    const auto first = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
    place.push_back(place_in(*variable.space, first - values.begin()));
  }
  const std::string among = field < variable.fields() ? "its first " + std::to_string(field) : std::to_string(field);
  source.refuse(
      variable.name + " has " + std::to_string(missing) + " missing or non-finite value" + (missing == 1 ? "" : "s") +
      (variable.fields() > 1 ? " in " + std::to_string(spoilt) + " of " + among + " fields" : "") + ", the first at " +
      joined(place) + (variable.note_on_missing.empty() ? "" : " (" + variable.note_on_missing + ")") +
      "; a transform needs a value at every point. " + skip_advice +
      "; --fill VALUE fills the gaps, which also changes the result far from them");
}

}  // namespace

Gaps::Masks Gaps::treat(const Source& source, const FieldVariable& variable, Index first, const View& fields,
                        Index missing) {
  Masks masks;
  if (missing == 0) return masks;
  if (rule_ == Rule::refuse) refuse_missing(source, variable, first);
  values_ += missing;
  for (Index field = 0; field < fields.shape()[0]; ++field) {
    with_reals(fields.select(0, field), [&]<class T>(std::span<T> values) {
      const auto is_missing = [](T value) { return std::isnan(value); };
      if (std::ranges::none_of(values, is_missing)) return;
      ++fields_;
      std::vector<bool>& mask = masks[first + field];
      if (rule_ == Rule::fill_and_keep_mask) std::ranges::transform(values, std::back_inserter(mask), is_missing);
      if (rule_ == Rule::skip) {
        std::ranges::fill(values, 0);
      } else {
        std::ranges::replace_if(values, is_missing, static_cast<T>(fill_));
      }
    });
  }
  return masks;
}

std::string Gaps::summary(const FieldVariable& variable) const {
  if (values_ == 0) return {};
  if (rule_ == Rule::skip) {
    return variable.name + " has missing values in " + std::to_string(fields_) + " of " +
           std::to_string(variable.fields()) + " fields, which were skipped";
  }
  return variable.name + " had " + std::to_string(values_) + formatted(" missing values, which were set to %g", fill_) +
         (rule_ == Rule::fill_and_keep_mask ? " for the transform, and are missing again in the output" : "");
}

}  // namespace tesseral::cli
