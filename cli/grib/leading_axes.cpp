#include "grib/leading_axes.hpp"

namespace tesseral::cli {
namespace {

std::vector<Level> distinct_values(const IndexedVariable& variable, Key key) {
  std::set<Level> values;
  for (const IndexEntry& entry : variable.entries) values.insert(value_of(entry, key));
  return {values.begin(), values.end()};
}

bool is_evenly_spaced(const std::vector<Level>& times) {
  const auto is_other_gap = [&](const Level& a, const Level& b) { return b[0] - a[0] != times[1][0] - times[0][0]; };
  return std::ranges::adjacent_find(times, is_other_gap) == times.end();
}

}  // namespace

Level value_of(const IndexEntry& entry, Key key) {
  const MessageTimes& times = entry.times;
  if (key == Key::level) return entry.level;
  const std::array numbers{times.start + times.step, times.start,  times.nominal_start, times.step,
                           times.months.value_or(0), times.period, entry.member};
  const double value = static_cast<double>(numbers.at(static_cast<std::size_t>(key))) /
                       (key == Key::step || key == Key::period ? 3600 : 1);
  return {value, value};
}

LeadingAxes::LeadingAxes(const IndexedVariable& variable, std::initializer_list<Key> of_time) : variable_(&variable) {
  for (const Key key : of_time) axes_.push_back({key, distinct_values(variable, key)});
  if (std::vector<Level> members = distinct_values(variable, Key::member); members.size() > 1)
    axes_.push_back({Key::member, std::move(members)});
  // The surface, the mean sea level and the like have no value.
  if (std::vector<Level> levels = distinct_values(variable, Key::level); levels != std::vector{Level{}})
    axes_.push_back({Key::level, std::move(levels)});
}

LeadingAxes::LeadingAxes(const IndexedVariable& variable) : variable_(&variable) {
  // CDO takes one dimension besides the levels, so the times that the fields are for come first where they will do.
  const LeadingAxes by_time(variable, {Key::time});
  const LeadingAxes by_step(variable, {Key::start, Key::step});
  const LeadingAxes by_lead(variable, {Key::nominal_start, Key::lead});
  const bool has_forecasts = by_step.axes_[0].values.size() > 1 && by_step.axes_[1].values.size() > 1;
  // A reanalysis has its totals from short forecasts, whichever of their hours a user has asked for.
  const bool is_one_series = by_time.holds_messages(1) &&
                             (is_evenly_spaced(by_time.axes_[0].values) || by_step.axes_[1].values.back()[0] <= 24);
  const bool has_leads =
      std::ranges::all_of(variable.entries, [](const IndexEntry& entry) { return entry.times.months.has_value(); });
  // The first that is allowed and is filled to its share is taken.
  for (const auto& [box, is_allowed, share] : {std::tuple{&by_step, has_forecasts && !is_one_series, 1.0},
                                               {&by_lead, has_forecasts && has_leads, 0.5},
                                               {&by_time, true, 0.5},
                                               {&by_step, true, 0.5}}) {
    if (axes_.empty() && is_allowed && box->holds_messages(share)) axes_ = box->axes_;
  }
}

/// Whether each message has a place of its own, and they fill that share of the places.
bool LeadingAxes::holds_messages(double least_share) const {
  if (static_cast<double>(variable_->entries.size()) < least_share * places()) return false;
  std::vector<Index> all = place_messages();
  std::ranges::sort(all);
  return std::ranges::adjacent_find(all) == all.end();
}

double LeadingAxes::places() const {
  if (axes_.empty()) return static_cast<double>(variable_->entries.size());
  double count = 1;
  for (const Axis& axis : axes_) count *= static_cast<double>(axis.values.size());
  return count;
}

std::vector<Index> LeadingAxes::place_messages() const {
  std::vector<Index> all;
  all.reserve(variable_->entries.size());
  for (const IndexEntry& entry : variable_->entries) {
    Index place = axes_.empty() ? std::ssize(all) : 0;
    for (const auto& [key, values] : axes_)
      place = place * std::ssize(values) + (std::ranges::lower_bound(values, value_of(entry, key)) - values.begin());
    all.push_back(place);
  }
  return all;
}

void LeadingAxes::extend_times(const std::vector<Level>& times) {
  if (!has(Key::time)) return;
  const double extended = places() / static_cast<double>(axes_[0].values.size()) * static_cast<double>(times.size());
  if (extended <= std::max(0x1p20, 100 * places())) axes_[0].values = times;
}

}  // namespace tesseral::cli
