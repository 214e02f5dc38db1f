#include "source/time_units.hpp"

#include <array>
#include <cmath>
#include <map>
#include <regex>

#include "text.hpp"

namespace tesseral::cli {
namespace {

/// Days since a fixed day. The standard calendar is the Julian one until 4 October 1582.
std::optional<long> day_number(const std::string& calendar, long year, long month, long day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  if (calendar == "360_day") return 360 * year + 30 * month + day;
  // With years that start in March, a leap day is the last of its year.
  const long years = year + 4800 - (month < 3 ? 1 : 0);
  const long common = 365 * years + (153 * ((month + 9) % 12) + 2) / 5 + day;
  const long julian = common + years / 4 - 32083;
  const long gregorian = common + years / 4 - years / 100 + years / 400 - 32045;
  if (calendar == "noleap") return common;
  if (calendar == "all_leap") return common + years;
  if (calendar == "julian") return julian;
  if (calendar == "proleptic_gregorian") return gregorian;
  if (calendar == "standard") return std::array{year, month, day} < std::array{1582L, 10L, 15L} ? julian : gregorian;
  return std::nullopt;
}

/// The month may be the thirteenth.
std::optional<long> first_of_month(const std::string& calendar, long year, long month) {
  return day_number(calendar, year + (month - 1) / 12, (month - 1) % 12 + 1, 1);
}

}  // namespace

bool is_time(const Variable& coordinate) {
  const std::string name = lower_case(coordinate.name);
  return coordinate.attributes.word("units").find(" since ") != std::string::npos ||
         coordinate.attributes.word("axis") == "t" || name == "time" || name == "date";
}

std::optional<std::array<double, 2>> parse_period(const std::string& typed, const std::string& calendar) {
  static const std::regex form(
      R"((\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[t ](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.0*)?)?)?z?)?)?)?)");
  static const std::regex compact(R"(^(\d{4})(\d\d)(\d\d)$)");
  if (typed.size() > 100) return std::nullopt;
  const std::string text = std::regex_replace(lower_case(trimmed(typed)), compact, "$1-$2-$3");
  std::smatch parts;
  if (!std::regex_match(text, parts, form)) return std::nullopt;
  const auto number = [&](int part, long otherwise) {
    return parts[part].matched ? std::stol(parts[part]) : otherwise;
  };
  const std::string name = calendar_name(calendar);
  const std::optional<long> day = day_number(name, number(1, 0), number(2, 1), number(3, 1));
  if (!day || number(4, 0) > 23 || number(5, 0) > 59 || number(6, 0) > 59) return std::nullopt;
  const long month_end = 86400 * first_of_month(name, number(1, 0), number(2, 12) + 1).value();
  const long start = 86400 * *day + 3600 * number(4, 0) + 60 * number(5, 0) + number(6, 0);
  long end = month_end;
  for (const auto& [part, seconds] : {std::pair{3, 86400}, {4, 3600}, {5, 60}, {6, 1}}) {
    if (parts[part].matched) end = start + seconds;
  }
  return std::array{static_cast<double>(std::min(start, month_end)), static_cast<double>(std::min(end, month_end))};
}

std::string format_moment(double seconds, const std::string& calendar) {
  if (!(std::abs(seconds) < 1e13)) return "no time";
  const std::string name = calendar_name(calendar);
  const long minutes = std::lround(seconds / 60);
  const long day = minutes / 1440;
  // The last month, counted from the year 0, that starts on that day or before.
  long month = 0;
  for (long step = 1 << 22; step > 0; step /= 2) {
    if (first_of_month(name, 0, month + step + 1) <= day) month += step;
  }
  // October 1582 skips ten days.
  long of_month = 31;
  while (of_month > 1 && day_number(name, month / 12, month % 12 + 1, of_month) != day) --of_month;
  return formatted("%04ld-%02ld-%02ldT%02ld:%02ld", month / 12, month % 12 + 1, of_month, minutes % 1440 / 60,
                   minutes % 60);
}

std::string calendar_name(const std::string& calendar) {
  static const std::map<std::string, std::string> synonyms{
      {"", "standard"}, {"gregorian", "standard"}, {"365_day", "noleap"}, {"366_day", "all_leap"}};
  const std::string name = lower_case(trimmed(calendar));
  return synonyms.contains(name) ? synonyms.at(name) : name;
}

std::optional<TimeUnits> TimeUnits::parse(const std::string& units, const std::string& calendar) {
  static const std::regex form(
      R"((?:milli|micro|nano)?(d|days?|h|hrs?|hours?|mins?|minutes?|s|secs?|seconds?) +since +(\d{1,5})-(\d\d?)-(\d\d?))"
      R"((?:(?:t| +)(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?)? *(?:z|utc|gmt|([+-])(\d\d?):?(\d\d)?)?)");
  static const std::map<char, double> seconds{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};
  const std::string text = lower_case(trimmed(units));
  std::smatch parts;
  if (text.size() > 100 || !std::regex_match(text, parts, form)) return std::nullopt;
  const auto number = [&](int part) { return real_number(parts[part]).value_or(0); };
  const std::optional<long> day =
      day_number(calendar_name(calendar), std::stol(parts[2]), std::stol(parts[3]), std::stol(parts[4]));
  if (!day) return std::nullopt;
  const double zone = (parts[8] == "-" ? -60 : 60) * (60 * number(9) + number(10));
  const double part =
      text.starts_with("milli") ? 1e-3 : (text.starts_with("micro") ? 1e-6 : (text[0] == 'n' ? 1e-9 : 1));
  return TimeUnits{part * seconds.at(parts.str(1)[0]),
                   86400 * static_cast<double>(*day) + 3600 * number(5) + 60 * number(6) + number(7) - zone};
}

}  // namespace tesseral::cli
