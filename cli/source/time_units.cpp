#include "source/time_units.hpp"

#include <array>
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

}  // namespace

std::string calendar_name(const std::string& calendar) {
  static const std::map<std::string, std::string> synonyms{
      {"", "standard"}, {"gregorian", "standard"}, {"365_day", "noleap"}, {"366_day", "all_leap"}};
  const std::string name = lower_case(trimmed(calendar));
  return synonyms.contains(name) ? synonyms.at(name) : name;
}

std::optional<TimeUnits> TimeUnits::parse(const std::string& units, const std::string& calendar) {
  static const std::regex form(
      R"((d|days?|h|hrs?|hours?|mins?|minutes?|s|secs?|seconds?) +since +(\d{1,5})-(\d\d?)-(\d\d?))"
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
  return TimeUnits{seconds.at(text[0]),
                   86400 * static_cast<double>(*day) + 3600 * number(5) + 60 * number(6) + number(7) - zone};
}

}  // namespace tesseral::cli
