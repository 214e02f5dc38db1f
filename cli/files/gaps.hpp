#pragma once

#include <map>

#include "source/source.hpp"

namespace tesseral::cli {

/// What becomes of one variable's missing values. A transform needs a number at every point.
class Gaps {
 public:
  enum class Rule { refuse, fill, fill_and_keep_mask, skip };

  Gaps(Rule rule, double fill) : rule_(rule), fill_(fill) {}

  Rule rule() const { return rule_; }
  /// Whether an output may have missing values.
  bool reach_output() const { return rule_ == Rule::fill_and_keep_mask || rule_ == Rule::skip; }

  /// The fields that have missing values, and for each which stored values those are, if the mask is kept.
  using Masks = std::map<Index, std::vector<bool>>;
  /// Treats the slice that was just read, [fields, values] from the field `first` on. A skipped field becomes zeros.
  Masks treat(const Source& source, const FieldVariable& variable, Index first, const View& fields, Index missing);

  /// What was done, if anything.
  std::string summary(const FieldVariable& variable) const;

 private:
  Rule rule_;
  double fill_;
  Index values_ = 0;
  Index fields_ = 0;
};

/// What is missing in one slice of the variables that go through a transform together.
struct SliceGaps {
  /// The fields that are missing as a whole.
  std::set<Index> skipped;
  std::vector<Gaps::Masks> masks;
};

/// What a refusal says of the options that would avoid it.
inline constexpr const char* skip_advice = "--skip-incomplete leaves such fields missing and does the rest";

}  // namespace tesseral::cli
