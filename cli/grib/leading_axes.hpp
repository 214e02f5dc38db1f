#pragma once

#include "grib/message_index.hpp"

namespace tesseral::cli {

/// What can tell a variable's messages apart. `time` is the one that a field is for, and `lead` its step in months.
enum class Key { time, start, nominal_start, step, lead, period, member, level };

/// All but a level have their value twice. Times are in seconds since 1970, and steps and periods in hours.
Level value_of(const IndexEntry& entry, Key key);

/// The dimensions that a variable's messages are laid out along: a box that they fill at least half of, or else one
/// flat axis.
class LeadingAxes {
 public:
  struct Axis {
    Key key;
    /// Ascending.
    std::vector<Level> values;
  };

  explicit LeadingAxes(const IndexedVariable& variable);

  /// None for a flat axis.
  const std::vector<Axis>& axes() const { return axes_; }
  bool has(Key key) const { return std::ranges::count(axes_, key, &Axis::key) > 0; }
  /// The places in the box. A double, since a few messages can span any number.
  double places() const;
  /// The place of each message, counted row-major.
  std::vector<Index> place_messages() const;
  /// Lengthens the axis `time` to these times, which include its own, unless the box would then be nearly all gaps.
  void extend_times(const std::vector<Level>& times);

 private:
  LeadingAxes(const IndexedVariable& variable, std::initializer_list<Key> of_time);
  bool holds_messages(double least_share) const;

  const IndexedVariable* variable_;
  std::vector<Axis> axes_;
};

}  // namespace tesseral::cli
