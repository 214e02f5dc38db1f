#pragma once

#include <array>

#include "backend/transform_stages.hpp"
#include "transform/set_arguments.hpp"

namespace tesseral {

/// Finds each series of a chunk in the caller's arrays. A result is valid until the next one is asked for.
class ChunkArrays {
 public:
  ChunkArrays(const ChunkCutter& cutter, const Block& grid_block, const Block& coefficient_block)
      : cutter_(cutter), grid_block_(grid_block), coefficient_dims_(coefficient_block.count.size()) {}

  /// The series that have Legendre sums, and then the eastward derivatives.
  std::array<GridFields, 2> on_grid(std::span<const SetArguments> sets, const Chunk& chunk, int team);
  std::span<const EastwardSource> eastward_sources(std::span<const SetArguments> sets, const Chunk& chunk);
  std::span<const CoefficientSeries> coefficients(std::span<const SetArguments> sets, const Chunk& chunk,
                                                  Direction direction);

 private:
  const ChunkCutter& cutter_;
  Block grid_block_;
  int coefficient_dims_;
  std::array<GridSeries, 2 * max_summed_series> grid_{};
  std::array<EastwardSource, max_summed_series> sources_{};
  std::array<CoefficientSeries, max_summed_series> coefficients_{};
};

}  // namespace tesseral
