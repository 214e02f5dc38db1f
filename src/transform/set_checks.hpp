#pragma once

#include <vector>

#include "backend/operations.hpp"
#include "comm/agreement.hpp"
#include "schedule/chunks.hpp"
#include "schedule/problem.hpp"
#include "transform/set_arguments.hpp"
#include "transform/setup.hpp"

namespace tesseral {

/// Checks the sets of a transform's calls on one rank. It keeps its lists, so that a repeated call allocates nothing.
class SetChecker {
 public:
  /// `of_model` is for ModelSHT, which also takes real spectra, and whose errors name the set.
  SetChecker(const Mesh& mesh, const Problem& problem, const Layouts& layouts, WindBasis basis, bool of_model);

  /// Adds what the ranks must share to `terms`, and gives each set's size.
  std::span<const SetSize> check(Operation operation, std::span<const SetArguments> sets, Terms& terms);

 private:
  /// An array and the addresses between which it lies.
  struct Extent {
    const CallArray* array;
    Index set;
    bool is_output;
    Range bytes;
  };

  SeriesCounts count_series(Operation operation, const SetArguments& set) const;
  Shape check_grid_arrays(const SetArguments& set) const;
  Shape leading_of_blocked(const CallArray& array) const;
  Index count_own_levels(const SetArguments& set, const Shape& leading) const;
  void check_spectra(const SetArguments& set, const Shape& leading) const;
  void list_extents(Direction direction, const SetArguments& set, Index number);
  void check_outputs_are_apart() const;

  const Mesh& mesh_;
  const Problem& problem_;
  const Layouts& layouts_;
  WindBasis basis_;
  bool of_model_;
  Block grid_block_;
  Block coefficient_block_;
  std::vector<SetSize> sizes_;
  std::vector<Extent> extents_;
};

}  // namespace tesseral
