#pragma once

#include <optional>
#include <string>

namespace tesseral::cli {

/// What the numbers of a CF time coordinate mean.
struct TimeUnits {
  /// From a text such as "days since 1850-1-1 00:00". There are none for months and years, whose lengths vary.
  static std::optional<TimeUnits> parse(const std::string& units, const std::string& calendar);

  /// A time in other units of the same calendar.
  double convert(double time, const TimeUnits& to) const { return (time * unit + (origin - to.origin)) / to.unit; }

  double unit = 1;    ///< In seconds.
  double origin = 0;  ///< In seconds since a day that depends only on the calendar.
};

/// One name for all the names that CF has for a calendar, the empty one included.
std::string calendar_name(const std::string& calendar);

}  // namespace tesseral::cli
