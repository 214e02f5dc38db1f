#include "source/coordinate_values.hpp"

#include <cmath>

#include "source/time_units.hpp"

namespace tesseral::cli {
namespace {

/// Times that are stored as fractions of a day miss the second that they stand for.
double to_whole_seconds(double seconds) { return std::round(seconds); }

/// For numbers such as 20200131.25, as the Climate Data Store and CDO write them.
std::optional<std::vector<double>> seconds_of_dates(const std::vector<double>& dates, const std::string& calendar) {
  std::vector<double> seconds;
  for (const double date : dates) {
    if (std::isnan(date) || date < 10101 || date >= 1e8) return std::nullopt;
    const auto day = parse_period(formatted("%08.0f", std::floor(date)), calendar);
    if (!day) return std::nullopt;
    seconds.push_back(to_whole_seconds((*day)[0] + 86400 * (date - std::floor(date))));
  }
  return seconds;
}

/// A level of 0.1 may have been stored as a float32. Whole numbers, such as dates, may only have been computed.
bool is_same_number(double stored, double typed) {
  return std::abs(stored - typed) <= 1e-12 * std::min(std::abs(typed), 1e9) ||
         (typed != std::round(typed) && std::abs(stored - typed) <= 0x1p-23 * std::min(std::abs(typed), 1e5));
}

}  // namespace

CoordinateValues::CoordinateValues(Companion coordinate) : units_(trimmed(coordinate.attributes.text("units"))) {
  coordinate.unpack();
  const Values values = coordinate.read();
  numbers_ = values.numbers();
  texts_ = values.strings();
  if (values.type() == Values::Type::characters) {
    const std::size_t width = coordinate.dimensions.empty() ? 1 : coordinate.dimensions.back().length;
    for (std::size_t at = 0; at < values.size(); at += width) {
      Values row(values.type(), 0);
      row.append(values, at, width);
      texts_.push_back(row.text());
    }
  }
  if (!is_time(coordinate)) return;
  const std::string calendar = coordinate.attributes.text("calendar");
  if (const std::optional<TimeUnits> units = TimeUnits::parse(units_, calendar)) {
    for (double& number : numbers_) number = to_whole_seconds(units->convert(number, TimeUnits()));
    calendar_ = calendar;
  } else if (units_.find(" since ") == std::string::npos && !numbers_.empty()) {
    if (std::optional<std::vector<double>> seconds = seconds_of_dates(numbers_, calendar)) {
      numbers_ = std::move(*seconds);
      calendar_ = calendar;
    }
  }
}

/// Empty if the ends are not of this coordinate's kind.
std::function<bool(double)> CoordinateValues::test_for(const std::vector<std::string>& ends) const {
  if (calendar_) {
    const auto first = parse_period(ends.front(), *calendar_);
    const auto last = parse_period(ends.back(), *calendar_);
    if (!first || !last) return {};
    return [from = std::min((*first)[0], (*last)[0]), to = std::max((*first)[1], (*last)[1])](double time) {
      return time >= from && time < to;
    };
  }
  const std::optional<double> first = real_number(ends.front());
  const std::optional<double> last = real_number(ends.back());
  if (!first || !last || std::isnan(*first) || std::isnan(*last)) return {};
  return [least = std::min(*first, *last), most = std::max(*first, *last)](double value) {
    return (value >= least && value <= most) || is_same_number(value, least) || is_same_number(value, most);
  };
}

bool CoordinateValues::mark(const std::string& typed, std::vector<bool>& taken) const {
  const std::vector<std::string> ends = split(typed, '/');
  const std::function<bool(double)> takes = ends.size() <= 2 ? test_for(ends) : nullptr;
  bool has_any = false;
  for (Index entry = 0; entry < size(); ++entry) {
    if (texts_.empty() ? takes && takes(numbers_[entry]) : composed(trimmed(texts_[entry])) == typed)
      has_any = taken[entry] = true;
  }
  return has_any;
}

std::string CoordinateValues::summary() const {
  const Index shown = calendar_ ? 4 : 12;
  std::vector<std::string> parts;
  for (Index entry = 0; entry < size(); ++entry) {
    if (entry == shown - 2 && size() > shown) {
      parts.emplace_back("...");
      entry = size() - 1;
    }
    if (!texts_.empty()) {
      parts.push_back(texts_[entry]);
    } else {
      parts.push_back(calendar_ ? format_moment(numbers_[entry], *calendar_) : formatted("%.8g", numbers_[entry]));
    }
  }
  return joined(parts) + (calendar_ || units_.empty() || units_ == "1" || units_ == "level" ? "" : " " + units_);
}

}  // namespace tesseral::cli
