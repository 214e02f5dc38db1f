#pragma once

#include "files/progress.hpp"
#include "files/slices.hpp"

namespace tesseral::cli {

/// The way of scalars to the output's grid: an analysis, unless the input holds coefficients, and a synthesis.
/// All of it is collective.
class ScalarPath {
 public:
  ScalarPath(const TransformPlan& plan, Input& input);

  /// The transform that gives the input's coefficients.
  RealSHT& there() { return there_ ? *there_ : back_; }
  RealSHT& back() { return back_; }
  /// Writes the entries that each come from one variable.
  void move(const std::vector<Output::Entry>& entries, Output& output, Progress& progress);

 private:
  const Job& job_;
  Input& input_;
  std::optional<RealSHT> there_;
  RealSHT back_;
};

}  // namespace tesseral::cli
