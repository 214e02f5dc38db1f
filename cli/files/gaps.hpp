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

  /// Treats the slice that was just read, [fields, values] from the field `first` on. A skipped field becomes zeros.
  void treat(const Source& source, const FieldVariable& variable, Index first, const View& fields, Index missing);
  // These two know the latest slice.
  bool has_gaps(Index field) const { return masks_.contains(field); }
  /// Which stored values of such a field are missing. Empty unless the mask is kept.
  const std::vector<bool>& mask(Index field) const { return masks_.at(field); }

  /// What was done, if anything.
  std::string summary(const FieldVariable& variable) const;

 private:
  Rule rule_;
  double fill_;
  std::map<Index, std::vector<bool>> masks_;
  Index values_ = 0;
  Index fields_ = 0;
};

/// What a refusal says of the options that would avoid it.
inline constexpr const char* skip_advice = "--skip-incomplete leaves such fields missing and does the rest";

}  // namespace tesseral::cli
