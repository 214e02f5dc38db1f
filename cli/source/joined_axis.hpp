#pragma once

#include <map>

#include "source/source.hpp"

namespace tesseral::cli {

/// Whether two variables have the same shape, units and values. Numbers may differ by a rounding to float32.
bool are_alike(const Companion& a, const Companion& b);

/// A time dimension of which several files each hold a period. It has all their times, in ascending order.
class JoinedAxis {
 public:
  /// There is none if the files that have the dimension agree on it. Other differences than periods are refused.
  static std::optional<JoinedAxis> along(const std::string& name, const std::vector<Source>& files);

  const Dimension& dimension() const { return dimension_; }
  /// Where each of a file's entries goes.
  const std::vector<Index>& places(std::size_t file) const { return places_.at(file); }
  /// "time 15.5 days since 1850-01-01".
  std::string label(Index place) const;
  /// Joins the files' variables of one name, which have this dimension first. There is none if they do not fit.
  std::optional<Companion> join(const std::string& name, const std::vector<Source>& files) const;

 private:
  Dimension dimension_;
  std::string units_;
  std::vector<double> times_;
  std::map<std::size_t, std::vector<Index>> places_;
};

}  // namespace tesseral::cli
