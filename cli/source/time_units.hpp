#pragma once

#include <optional>
#include <string>

#include "source/source.hpp"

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

bool is_time(const Variable& coordinate);

/// The year, month, day, hour, minute or second that a text such as "2020-01" or "2020-01-31T06" names: when it starts
/// and when the next one does, in the seconds of TimeUnits::origin. A day that the calendar lacks has no length.
std::optional<std::array<double, 2>> parse_period(const std::string& typed, const std::string& calendar);
/// "2020-01-31T06:00", from such seconds.
std::string format_moment(double seconds, const std::string& calendar);

/// One name for all the names that CF has for a calendar, the empty one included.
std::string calendar_name(const std::string& calendar);

}  // namespace tesseral::cli
