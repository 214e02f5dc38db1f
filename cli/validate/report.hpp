#pragma once

#include <span>
#include <string>
#include <vector>

#include "job.hpp"

namespace tesseral::cli {

/// The checks of one `validate` run.
class Report {
 public:
  /// Says what the following groups of checks are about.
  void subject(const std::string& text);
  /// Starts a group of checks, which is one table. The names head the two results that it compares.
  void section(const std::string& title, const std::string& expected, const std::string& actual);
  /// Passes if the relative difference is within `tolerance`, and no single value is far off.
  void compare(const std::string& name, std::span<const double> expected, std::span<const double> actual,
               double tolerance);
  /// Two numbers that should be equal, relative to `scale`.
  void compare_scalars(const std::string& name, double expected, double actual, double scale, double tolerance);

  bool passed() const;
  Json json(int ranks) const;
  std::string table() const;
  /// A line for each group, with the check that came nearest to its tolerance, and each failed check in full.
  std::string brief() const;

 private:
  struct Difference {
    double abs = 0;
    double rel = 0;
    double max = 0;
  };
  struct Check {
    std::string name;
    Difference difference;
    double tolerance;
    bool passed;
    std::string rows;
  };
  struct Section {
    std::string subject;  ///< Empty if it is that of the section before.
    std::string title;
    std::string expected_name;
    std::string actual_name;
    std::vector<Check> checks;
  };
  void add(const std::string& name, std::span<const double> expected, std::span<const double> actual,
           Difference difference, double tolerance, bool passed);
  std::vector<Check> checks() const;
  std::string verdict() const;

  std::string next_subject_;
  std::vector<Section> sections_;
};

}  // namespace tesseral::cli
