#include <cstdlib>

#include "source/coordinate_values.hpp"
#include "source/time_units.hpp"

using namespace tesseral::cli;

/// The input has a line each for a typed value, a coordinate's units, its calendar and its numbers. A date is inside
/// the period that it names.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::vector<std::string> lines = split(std::string(data, size), '\n');
  lines.resize(4);
  std::vector<double> numbers;
  for (const std::string& word : split(lines[3], ' ')) numbers.push_back(std::strtod(word.c_str(), nullptr));
  const CoordinateValues values(Companion::coordinate("time", numbers, {{"units", lines[1]}, {"calendar", lines[2]}}));
  std::vector<bool> taken(numbers.size());
  const bool has_any = values.mark(lines[0], taken);
  if (has_any != (std::ranges::count(taken, true) > 0) || values.summary().empty()) std::abort();
  const auto period = parse_period(lines[0], lines[2]);
  if (!period || (*period)[0] >= (*period)[1]) return 0;
  const auto again = parse_period(format_moment((*period)[0], lines[2]), lines[2]);
  if (!again || std::abs((*again)[0] - (*period)[0]) > 30) std::abort();
  return 0;
}
