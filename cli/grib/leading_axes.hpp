#pragma once

#include "grib/message_index.hpp"

namespace tesseral::cli {

/// The times, steps, members and levels that a variable's messages have, each in ascending order.
class LeadingAxes {
 public:
  explicit LeadingAxes(const IndexedVariable& variable);

  /// All their combinations. A double, since a few messages can span any number.
  double fields() const;
  /// A message's place among those.
  Index field_of(const IndexEntry& entry) const;
  /// "2020-03-08 12:00, step 6 h, level 850".
  std::string label(Index field) const;
  /// Gives the variable its dimensions, and adds to the companions the coordinates that they do not have yet.
  void describe(Variable& variable, std::vector<Companion>& companions) const;

 private:
  bool has_levels() const;
  void describe_times(Variable& variable, std::vector<Companion>& companions) const;
  void describe_periods(Variable& variable, std::vector<Companion>& companions) const;
  void describe_levels(Variable& variable, std::vector<Companion>& companions) const;

  const IndexedVariable& indexed_;
  std::vector<Index> times_;
  std::vector<Index> steps_;
  std::vector<Index> members_;
  std::vector<Level> levels_;
};

}  // namespace tesseral::cli
