#pragma once

#include <vector>

#include "comm/agreement.hpp"
#include "schedule/chunks.hpp"
#include "schedule/operations.hpp"
#include "schedule/problem.hpp"
#include "transform/set_arguments.hpp"
#include "transform/setup.hpp"

namespace tesseral {

/// Checks the sets of a transform's calls on one rank. It keeps its lists, so that a repeated call allocates nothing.
class SetChecker {
 public:
  SetChecker(const Mesh& mesh, const Problem& problem, const Layouts& layouts, WindBasis basis);

  /// Adds what the ranks must share to `terms`, and gives each set's size.
  std::span<const SetSize> check(Operation operation, std::span<const SetArguments> sets, Terms& terms);
  /// After that, the workspace that the caller supplies for the same call.
  void check_workspace(const Execution& execution, Index needed_bytes) const;

 private:
  /// An array and the addresses between which it lies.
  struct Extent {
    const CallArray* array;
    std::optional<Index> set;
    bool is_output;
    Range bytes;
  };

  SeriesCounts count_series(Operation operation, const SetArguments& set) const;
  Shape check_grid_arrays(const SetArguments& set) const;
  Shape leading_of_blocked(const CallArray& array) const;
  Index count_own_levels(const SetArguments& set, const Shape& leading) const;
  void check_spectra(const SetArguments& set, const Shape& leading) const;
  void list_extents(Direction direction, const SetArguments& set);
  void check_outputs_are_apart() const;

  const Mesh& mesh_;
  const Problem& problem_;
  const Layouts& layouts_;
  WindBasis basis_;
  Block grid_block_;
  Block coefficient_block_;
  std::vector<SetSize> sizes_;
  std::vector<Extent> extents_;
};

}  // namespace tesseral
