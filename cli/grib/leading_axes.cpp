#include "grib/leading_axes.hpp"

#include <array>
#include <ctime>
#include <set>

namespace tesseral::cli {
namespace {

template <class T>
std::vector<T> distinct(const std::vector<IndexEntry>& entries, T IndexEntry::* member) {
  std::set<T> values;
  for (const IndexEntry& entry : entries) values.insert(entry.*member);
  return {values.begin(), values.end()};
}

/// A coordinate, followed by the variables that go with it. Their names and its dimension's end in the suffix.
using Family = std::function<std::vector<Companion>(const std::string& suffix)>;

bool are_identical(const Companion& a, const Companion& b) {
  return std::ranges::equal(a.dimensions, b.dimensions, {}, &Dimension::name, &Dimension::name) &&
         std::ranges::equal(a.attributes, b.attributes) && a.read() == b.read();
}

/// Variables share a coordinate if they have the same one. Others get the suffixes _2, _3 and so on.
std::vector<Companion> share(std::vector<Companion>& companions, const Family& family) {
  for (int number = 1;; ++number) {
    std::vector<Companion> wanted = family(number == 1 ? "" : "_" + std::to_string(number));
    if (find_named(companions, wanted[0].name) == nullptr) {
      companions.insert(companions.end(), wanted.begin(), wanted.end());
      return wanted;
    }
    const auto is_there = [&](const Companion& one) {
      const Companion* known = find_named(companions, one.name);
      return known != nullptr && are_identical(*known, one);
    };
    if (std::ranges::all_of(wanted, is_there)) return wanted;
  }
}

void add_dimension(Variable& variable, std::vector<Companion>& companions, const std::string& name,
                   const Values& values, const Attributes& attributes) {
  const Family alone = [&](const std::string& suffix) {
    return std::vector{Companion::coordinate(name + suffix, values, attributes)};
  };
  variable.dimensions.push_back(share(companions, alone)[0].dimensions[0]);
}

Attributes time_attributes(const char* standard_name) {
  return {{"standard_name", standard_name},
          {"units", "seconds since 1970-01-01 00:00:00"},
          {"calendar", "proleptic_gregorian"},
          {"axis", "T"}};
}

double in_hours(Index seconds) { return static_cast<double>(seconds) / 3600; }

/// The words that CDO knows a type of level by.
Attributes level_attributes(const std::string& type, const std::string& units) {
  if (type == "hybrid") {
    return {{"standard_name", "hybrid_sigma_pressure"},
            {"long_name", "hybrid level at layer midpoints"},
            {"units", "level"},
            {"positive", "down"},
            {"axis", "Z"}};
  }
  static const std::map<std::string, std::array<const char*, 2>> meanings{
      {"isobaricInhPa", {"air_pressure", "down"}}, {"isobaricLayer", {"air_pressure", "down"}},
      {"heightAboveGround", {"height", "up"}},     {"heightAboveSea", {"altitude", "up"}},
      {"depthBelowLand", {"depth", "down"}},       {"depthBelowLandLayer", {"depth", "down"}},
      {"depthBelowSea", {"depth", "down"}},        {"theta", {"air_potential_temperature", "up"}}};
  Attributes attributes{{"long_name", type}, {"axis", "Z"}};
  if (const auto known = meanings.find(type); known != meanings.end())
    attributes.update({{"standard_name", known->second[0]}, {"positive", known->second[1]}, {"units", units}});
  return attributes;
}

/// As CDO lays them out: for all of the model's levels, whichever of them the file has.
std::vector<Companion> hybrid_coefficients(const std::vector<double>& both, const char* units,
                                           const std::string& suffix) {
  const Index count = std::ssize(both) / 2;
  std::vector<Companion> all;
  for (const char letter : {'a', 'b'}) {
    const auto first = both.begin() + (letter == 'a' ? 0 : count);
    const std::vector<double> interfaces(first, first + count);
    std::vector<double> midpoints;
    for (Index level = 1; level < count; ++level) midpoints.push_back((interfaces[level - 1] + interfaces[level]) / 2);
    const auto add = [&](char kind, const std::vector<double>& values, const char* where) {
      const Attributes attributes{
          {"long_name", formatted("hybrid %c coefficient at layer %s", letter - 'a' + 'A', where)},
          {"units", letter == 'a' ? units : "1"}};
      const Dimension dimension{formatted("nhy%c", kind) + suffix, std::ssize(values)};
      all.push_back(Companion::holding({formatted("hy%c%c", letter, kind) + suffix, {dimension}, attributes}, values));
    };
    add('i', interfaces, "interfaces");
    add('m', midpoints, "midpoints");
  }
  return all;
}

}  // namespace

LeadingAxes::LeadingAxes(const IndexedVariable& variable)
    : indexed_(variable),
      times_(distinct(variable.entries, &IndexEntry::time)),
      steps_(distinct(variable.entries, &IndexEntry::step)),
      members_(distinct(variable.entries, &IndexEntry::member)),
      levels_(distinct(variable.entries, &IndexEntry::level)) {}

double LeadingAxes::fields() const {
  return static_cast<double>(times_.size() * steps_.size()) * static_cast<double>(members_.size() * levels_.size());
}

Index LeadingAxes::field_of(const IndexEntry& entry) const {
  Index field = 0;
  const auto step_into = [&](const auto& values, const auto& value) {
    field = field * std::ssize(values) + (std::ranges::lower_bound(values, value) - values.begin());
  };
  step_into(times_, entry.time);
  step_into(steps_, entry.step);
  step_into(members_, entry.member);
  step_into(levels_, entry.level);
  return field;
}

std::string LeadingAxes::label(Index field) const {
  const auto step_out_of = [&](const auto& values) {
    return values[std::exchange(field, field / std::ssize(values)) % values.size()];
  };
  const Level level = step_out_of(levels_);
  const Index member = step_out_of(members_);
  const Index step = step_out_of(steps_);
  const std::time_t time = step_out_of(times_);
  std::tm parts{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%F %R", gmtime_r(&time, &parts));
  return date.data() + (step != 0 || steps_.size() > 1 ? formatted(", step %g h", in_hours(step)) : "") +
         (members_.size() > 1 ? ", member " + std::to_string(member) : "") +
         (has_levels() ? formatted(", level %g", level[0]) : "");
}

/// The surface, the mean sea level and the like have no value.
bool LeadingAxes::has_levels() const { return levels_.size() > 1 || levels_[0] != Level{}; }

void LeadingAxes::describe_times(Variable& variable, std::vector<Companion>& companions) const {
  const Attributes of_steps{{"standard_name", "forecast_period"}, {"units", "hours"}};
  std::vector<double> steps(steps_.size());
  std::ranges::transform(steps_, steps.begin(), in_hours);
  if (times_.size() > 1 && steps_.size() > 1) {
    add_dimension(variable, companions, "time", std::vector<double>(times_.begin(), times_.end()),
                  time_attributes("forecast_reference_time"));
    add_dimension(variable, companions, "step", steps, of_steps);
    return;
  }
  // CDO takes one dimension besides the levels. So one forecast, or one step of many, has the times that it is for.
  std::vector<double> valid;
  for (const Index time : times_) {
    for (const Index step : steps_) valid.push_back(static_cast<double>(time + step));
  }
  add_dimension(variable, companions, "time", valid, time_attributes("time"));
  if (steps_ == std::vector<Index>{0}) return;
  steps.resize(valid.size(), steps[0]);
  const Family along_time = [&](const std::string& suffix) {
    return std::vector{Companion::holding({"step" + suffix, variable.dimensions, of_steps}, steps)};
  };
  variable.attributes.set("coordinates", share(companions, along_time)[0].name);
}

/// As bounds, they would give the variable a time axis of its own, and CDO reads only one.
void LeadingAxes::describe_periods(Variable& variable, std::vector<Companion>& companions) const {
  if (std::ranges::all_of(indexed_.entries, [](const IndexEntry& entry) { return entry.period == 0; })) return;
  std::vector<double> hours(times_.size() * steps_.size());
  for (const IndexEntry& entry : indexed_.entries)
    hours[field_of(entry) / std::ssize(members_) / std::ssize(levels_)] = in_hours(entry.period);
  const Attributes attributes{{"long_name", "length of the period that ends at a field's time"}, {"units", "hours"}};
  const Family along_time = [&](const std::string& suffix) {
    return std::vector{Companion::holding({"period" + suffix, variable.dimensions, attributes}, hours)};
  };
  variable.attributes.set(
      "coordinates", trimmed(variable.attributes.text("coordinates") + " " + share(companions, along_time)[0].name));
}

void LeadingAxes::describe_levels(Variable& variable, std::vector<Companion>& companions) const {
  std::vector<double> middles;
  std::vector<double> ends;
  for (const auto [top, bottom] : levels_) {
    middles.push_back((top + bottom) / 2);
    ends.insert(ends.end(), {top, bottom});
  }
  Attributes attributes = level_attributes(indexed_.level_type(), indexed_.level_units);
  if (indexed_.hybrid_coefficients.size() >= 4) {
    const bool are_heights = indexed_.level_type() == "hybridHeight";
    const std::vector<Companion> tables = share(companions, [&](const std::string& suffix) {
      return hybrid_coefficients(indexed_.hybrid_coefficients, are_heights ? "m" : "Pa", suffix);
    });
    const std::string formula = tables[1].name + "(k) + " + tables[3].name + "(k) times the ";
    attributes.set("comment", are_heights
                                  ? "level k has the height " + formula + "orography"
                                  : "level k, from 1 at the top, has the pressure " + formula + "surface pressure");
  }
  const bool has_layers = std::ranges::any_of(levels_, [](const Level& level) { return level[0] != level[1]; });
  const Family with_bounds = [&](const std::string& suffix) {
    std::vector family{Companion::coordinate("level" + suffix, middles, attributes)};
    if (!has_layers) return family;
    const std::string bounds = "level" + suffix + "_bnds";
    family[0].attributes.set("bounds", bounds);
    family.push_back(Companion::holding({bounds, {family[0].dimensions[0], {"bnds", 2}}}, ends));
    return family;
  };
  variable.dimensions.push_back(share(companions, with_bounds)[0].dimensions[0]);
}

void LeadingAxes::describe(Variable& variable, std::vector<Companion>& companions) const {
  describe_times(variable, companions);
  describe_periods(variable, companions);
  if (members_.size() > 1) {
    add_dimension(variable, companions, "member", std::vector<int>(members_.begin(), members_.end()),
                  {{"standard_name", "realization"}, {"units", "1"}});
  } else if (members_[0] != 0) {
    variable.attributes.set("realization", static_cast<int>(members_[0]));
  }
  variable.attributes.set("GRIB_typeOfLevel", indexed_.level_type());
  if (has_levels()) describe_levels(variable, companions);
}

}  // namespace tesseral::cli
