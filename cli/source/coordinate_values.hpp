#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// A coordinate's entries as users name them: numbers, dates or texts.
class CoordinateValues {
 public:
  /// Its entries are counted row-major. A last dimension of characters makes texts.
  explicit CoordinateValues(Companion coordinate);

  Index size() const { return std::ssize(texts_) + std::ssize(numbers_); }
  /// Marks the entries that a value or a range such as "300/700" takes, and returns whether there are any. A date takes
  /// the whole period that it names, and a range both of its ends.
  bool mark(const std::string& typed, std::vector<bool>& taken) const;
  /// "500, 850 hPa", with the middle of a long list left out.
  std::string summary() const;

 private:
  std::function<bool(double)> test_for(const std::vector<std::string>& ends) const;

  std::string units_;
  /// That of a time, whose numbers are then the seconds of TimeUnits::origin.
  std::optional<std::string> calendar_;
  std::vector<double> numbers_;
  std::vector<std::string> texts_;
};

}  // namespace tesseral::cli
