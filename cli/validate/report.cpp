#include "validate/report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tesseral::cli {
namespace {

std::string summary(const std::string& name, const std::string& source, std::span<const double> values) {
  if (values.empty()) return formatted("%-30s %-12s %41s", name.c_str(), source.c_str(), "");
  const auto [low, high] = std::ranges::minmax(values);
  return formatted("%-30s %-12s %15.8e %12.5e %12.5e", name.c_str(), source.c_str(),
                   std::accumulate(values.begin(), values.end(), 0.0), high, low);
}

}  // namespace

void Report::section(const std::string& title, const std::string& expected, const std::string& actual) {
  expected_name_ = expected;
  actual_name_ = actual;
  lines_ += title + formatted("\n%-43s %15s %12s %12s %9s %9s %9s %9s\n", "", "sum", "max", "min", "abs diff",
                              "rel diff", "max diff", "tolerance");
}

void Report::compare(const std::string& name, std::span<const double> expected, std::span<const double> actual,
                     double tolerance) {
  if (expected.size() != actual.size()) throw std::logic_error(name + ": the two results differ in size");
  Difference difference;
  double magnitude = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double distance = std::abs(expected[i] - actual[i]);
    difference.abs += distance;
    difference.max = std::max(difference.max, distance);
    magnitude += (std::abs(expected[i]) + std::abs(actual[i])) / 2;
    largest = std::max(largest, std::abs(expected[i]));
  }
  difference.rel = difference.abs == 0 ? 0 : difference.abs / magnitude;
  // One wrong value among millions hardly moves the relative difference. A NaN fails the first comparison.
  constexpr double outlier_factor = 100;
  add(name, expected, actual, difference, tolerance,
      difference.rel <= tolerance && difference.max <= outlier_factor * tolerance * largest);
}

void Report::compare_scalars(const std::string& name, double expected, double actual, double scale, double tolerance) {
  const double distance = std::abs(expected - actual);
  const double relative = distance == 0 ? 0 : distance / scale;
  add(name, {&expected, 1}, {&actual, 1}, {distance, relative, distance}, tolerance, relative <= tolerance);
}

void Report::add(const std::string& name, std::span<const double> expected, std::span<const double> actual,
                 Difference difference, double tolerance, bool passed) {
  checks_.push_back({{"name", name},
                     {"abs", difference.abs},
                     {"rel", difference.rel},
                     {"max", difference.max},
                     {"tolerance", tolerance},
                     {"passed", passed}});
  lines_ += summary(name, expected_name_, expected) + '\n' + summary("", actual_name_, actual) +
            formatted(" %9.2e %9.2e %9.2e %9.0e  %s\n", difference.abs, difference.rel, difference.max, tolerance,
                      passed ? "ok" : "FAILED");
}

bool Report::passed() const {
  return !checks_.empty() &&
         std::all_of(checks_.begin(), checks_.end(), [](const Json& check) { return check["passed"].get<bool>(); });
}

Json Report::json(int ranks) const { return {{"passed", passed()}, {"ranks", ranks}, {"checks", checks_}}; }

std::string Report::table() const {
  const auto failed =
      std::count_if(checks_.begin(), checks_.end(), [](const Json& check) { return !check["passed"].get<bool>(); });
  return lines_ + (passed() ? formatted("\nPASSED: all %zu checks\n", checks_.size())
                            : formatted("\nFAILED: %td of %zu checks\n", failed, checks_.size()));
}

}  // namespace tesseral::cli
