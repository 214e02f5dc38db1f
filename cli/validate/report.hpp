#pragma once

#include <span>
#include <string>
#include <vector>

#include "job.hpp"

namespace tesseral::cli {

/// The checks of one `validate` run.
class Report {
 public:
  /// Starts a table. The names head the two results that it compares.
  void section(const std::string& title, const std::string& expected, const std::string& actual);
  /// Passes if the relative difference is within `tolerance`, and no single value is far off.
  void compare(const std::string& name, std::span<const double> expected, std::span<const double> actual,
               double tolerance);
  /// Two numbers that should be equal, relative to `scale`.
  void compare_scalars(const std::string& name, double expected, double actual, double scale, double tolerance);

  bool passed() const;
  Json json(int ranks) const;
  std::string table() const;

 private:
  struct Difference {
    double abs = 0;
    double rel = 0;
    double max = 0;
  };
  void add(const std::string& name, std::span<const double> expected, std::span<const double> actual,
           Difference difference, double tolerance, bool passed);

  Json checks_ = Json::array();
  std::string lines_;
  std::string expected_name_;
  std::string actual_name_;
};

}  // namespace tesseral::cli
