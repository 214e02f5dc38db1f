#include "validate/report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tesseral::cli {
namespace {

std::string summary(const std::string& name, const std::string& source, std::span<const double> values) {
  if (values.empty()) return formatted("%-30s %-12s %41s", name.c_str(), source.c_str(), "");
  const auto [low, high] = std::ranges::minmax(values);
  return formatted("%-30s %-12s %15.8e %12.5e %12.5e", name.c_str(), source.c_str(),
                   std::accumulate(values.begin(), values.end(), 0.0), high, low);
}

std::string column_heads() {
  return formatted("%-43s %15s %12s %12s %9s %9s %9s %9s\n", "", "sum", "max", "min", "abs diff", "rel diff",
                   "max diff", "tolerance");
}

}  // namespace

void Report::subject(const std::string& text) { next_subject_ = text; }

void Report::section(const std::string& title, const std::string& expected, const std::string& actual) {
  sections_.push_back({std::exchange(next_subject_, ""), title, expected, actual, {}});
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
  Section& section = sections_.back();
  section.checks.push_back({name, difference, tolerance, passed,
                            summary(name, section.expected_name, expected) + '\n' +
                                summary("", section.actual_name, actual) +
                                formatted(" %9.2e %9.2e %9.2e %9.0e  %s\n", difference.abs, difference.rel,
                                          difference.max, tolerance, passed ? "ok" : "FAILED")});
}

std::vector<Report::Check> Report::checks() const {
  std::vector<Check> all;
  for (const Section& section : sections_) all.insert(all.end(), section.checks.begin(), section.checks.end());
  return all;
}

bool Report::passed() const {
  const std::vector<Check> all = checks();
  return !all.empty() && std::ranges::all_of(all, &Check::passed);
}

Json Report::json(int ranks) const {
  Json listed = Json::array();
  for (const Check& check : checks()) {
    listed.push_back({{"name", check.name},
                      {"abs", check.difference.abs},
                      {"rel", check.difference.rel},
                      {"max", check.difference.max},
                      {"tolerance", check.tolerance},
                      {"passed", check.passed}});
  }
  return {{"passed", passed()}, {"ranks", ranks}, {"checks", listed}};
}

std::string Report::verdict() const {
  const std::vector<Check> all = checks();
  if (passed()) return formatted("\nPASSED: all %zu checks\n", all.size());
  return formatted("\nFAILED: %td of %zu checks\n", std::ranges::count(all, false, &Check::passed), all.size());
}

std::string Report::table() const {
  std::string lines;
  for (const Section& section : sections_) {
    if (!lines.empty()) lines += '\n';
    if (!section.subject.empty()) lines += section.subject + "\n\n";
    lines += section.title + '\n' + column_heads();
    for (const Check& check : section.checks) lines += check.rows;
  }
  return lines + verdict();
}

std::string Report::brief() const {
  const auto severity = [](const Check& check) {
    const double difference = check.difference.rel;
    return std::pair(!check.passed, check.tolerance > 0 ? difference / check.tolerance : difference);
  };
  std::string lines = formatted("%-86s %6s %9s %9s\n", "", "checks", "worst", "tolerance");
  for (const Section& section : sections_) {
    if (!section.subject.empty()) lines += section.subject + ":\n";
    if (section.checks.empty()) continue;
    const Check& worst = *std::ranges::max_element(section.checks, {}, severity);
    lines += formatted("%-86s %6zu %9.2e %9.0e  %s\n", section.title.c_str(), section.checks.size(),
                       worst.difference.rel, worst.tolerance, worst.passed ? "ok" : "FAILED");
    if (!worst.passed) lines += column_heads();
    for (const Check& check : section.checks) lines += check.passed ? "" : check.rows;
  }
  return lines + verdict();
}

}  // namespace tesseral::cli
