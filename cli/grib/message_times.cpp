// ecCodes takes a month for 30 days and rounds steps to hours, so times are computed from the numbers that are stored.

#include "grib/message_times.hpp"

#include <algorithm>
#include <chrono>
#include <map>

namespace tesseral::cli {
namespace {

namespace chrono = std::chrono;

/// Seconds since 1970.
using Moment = std::optional<Index>;

Moment moment_of(const chrono::year_month_day& day, Index seconds) {
  return day.ok() ? Moment(chrono::sys_seconds(chrono::sys_days(day)).time_since_epoch().count() + seconds)
                  : std::nullopt;
}

/// From yyyymmdd and hhmm.
Moment moment_of(std::optional<Index> date, std::optional<Index> time) {
  if (!date || !time || *date < 0 || *date > 99'991'231) return std::nullopt;
  const chrono::year year(static_cast<int>(*date / 10000));
  return moment_of(year / static_cast<int>(*date / 100 % 100) / static_cast<int>(*date % 100),
                   *time / 100 * 3600 + *time % 100 * 60);
}

/// A count of the units of code table 4.4, or of table 4 in edition 1.
Moment advanced(Moment from, std::optional<Index> count, std::optional<Index> unit, bool is_first_edition) {
  static const std::map<Index, Index> in_months{{3, 1}, {4, 12}, {5, 120}, {6, 360}, {7, 1200}};
  static const std::map<Index, Index> in_seconds{{0, 60},     {1, 3600}, {2, 86400}, {10, 10800}, {11, 21600},
                                                 {12, 43200}, {13, 900}, {14, 1800}, {254, 1}};
  if (!from || !count || !unit) return std::nullopt;
  if (*unit == 13 && !is_first_edition) return *from + *count;
  if (in_seconds.contains(*unit)) return *from + *count * in_seconds.at(*unit);
  if (!in_months.contains(*unit) || std::abs(*count * in_months.at(*unit)) > 120'000) return std::nullopt;
  const chrono::sys_seconds moment{chrono::seconds(*from)};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day day = chrono::year_month_day(midnight) + chrono::months(*count * in_months.at(*unit));
  return moment_of(day.ok() ? day : chrono::year_month_day(day.year() / day.month() / chrono::last),
                   (moment - midnight).count());
}

/// Where the period that a field covers starts and ends, as far as the message says.
using Interval = std::array<Moment, 2>;

Interval first_edition_interval(const Message& message, Index start) {
  const auto after = [&](Index count) { return advanced(start, count, message.integer("unitOfTimeRange"), true); };
  const Index first = message.integer("P1").value_or(255);
  const Index second = message.integer("P2").value_or(255);
  // By code table 5.
  const Index kind = message.integer("timeRangeIndicator").value_or(255);
  if (kind >= 2 && kind <= 5 && first <= second) return {after(first), after(second)};
  if (kind == 6 || kind == 7) return {after(-first), after(kind == 6 ? -second : second)};
  if (kind != 0 && kind != 10) return {};
  const Moment end = after(kind == 0 ? first : 256 * first + second);
  return {message.text("stepType") == "instant" ? end : std::nullopt, end};
}

Moment stated_end(const Message& message) {
  const auto part = [&](const std::string& name) {
    return message.integer((name + "OfEndOfOverallTimeInterval").c_str()).value_or(0);
  };
  if (part("year") == 0 || part("year") > 9999) return std::nullopt;
  const Moment minute =
      moment_of(10000 * part("year") + 100 * part("month") + part("day"), 100 * part("hour") + part("minute"));
  return minute ? Moment(*minute + part("second") % 60) : std::nullopt;
}

Interval second_edition_interval(const Message& message, Index start) {
  std::optional<Index> lead = message.integer("forecastTime");
  // Some versions of ecCodes take the sign's bit for a digit.
  if (lead >= Index{1} << 31) lead = (Index{1} << 31) - lead.value();
  const Moment first = advanced(start, lead, message.integer("indicatorOfUnitOfTimeRange"), false);
  const Index ranges = message.integer("numberOfTimeRange").value_or(0);
  if (ranges == 0) return {first, first};
  const Moment stated = stated_end(message);
  if (ranges > 1) return {first, stated};
  const Index length = message.integer("lengthOfTimeRange").value_or(0);
  const std::optional<Index> unit = message.integer("indicatorOfUnitForTimeRange");
  const Moment last = advanced(first, length, unit, false);
  if (!stated || stated == last) return {first, last};
  return {advanced(stated, -length, unit, false), stated};
}

std::optional<Index> whole_months(Index start, Index end) {
  const auto day_of = [](Index moment) {
    return chrono::year_month_day(chrono::floor<chrono::days>(chrono::sys_seconds(chrono::seconds(moment))));
  };
  const chrono::year_month_day first = day_of(start);
  const chrono::year_month_day last = day_of(end);
  if ((end - start) % 86400 != 0 || first.day() != last.day()) return std::nullopt;
  return (last.year() / last.month() - first.year() / first.month()).count();
}

}  // namespace

std::optional<MessageTimes> times_in(const Message& message) {
  const Moment start = moment_of(message.integer("dataDate"), message.integer("dataTime"));
  if (!start) return std::nullopt;
  const auto [first, last] =
      (message.integer("edition") == 1 ? first_edition_interval : second_edition_interval)(message, *start);
  const Index end =
      last ? *last : moment_of(message.integer("validityDate"), message.integer("validityTime")).value_or(*start);
  const Index step = end - *start;
  MessageTimes times{*start, step};
  if (first) {
    times.period = std::max<Index>(0, end - *first);
  } else if (const Index end_step = message.integer("endStep").value_or(0); end_step > 0) {
    // A centre's own kinds of period, which only ecCodes knows. These two are in any unit.
    times.period = step / end_step * (end_step - message.integer("startStep").value_or(end_step));
  }
  times.nominal_start = moment_of(message.integer("indexingDate"), message.integer("indexingTime")).value_or(*start);
  times.months = message.integer("forecastMonth");
  if (times.months.value_or(0) == 0) times.months = whole_months(times.nominal_start, end);
  return times;
}

}  // namespace tesseral::cli
