#pragma once

#include <array>
#include <vector>

#include "backend/transform_stages.hpp"
#include "transform/set_arguments.hpp"

namespace tesseral {

enum class SeriesKind { grid_vorticity, grid_divergence, u, v, scalar, northward };
inline constexpr Index series_kinds = 6;

/// Neighbouring series of a chunk, from one array of one set.
struct SeriesRun {
  bool is_of_wind_family() const {
    return kind == SeriesKind::u || kind == SeriesKind::v || kind == SeriesKind::northward;
  }

  SeriesKind kind;
  Index set;
  Range fields;  ///< Among those that its team takes of the set.
  Index first;   ///< In the buffers.
};

/// Visits the runs of the series that have Legendre sums.
void for_each_summed_run(std::span<const SetArguments> sets, const Chunk& chunk,
                         const std::function<void(const SeriesRun&)>& visit);

/// Finds each series of a chunk in the caller's arrays. A result is valid until the next one is asked for.
class ChunkArrays {
 public:
  ChunkArrays(const ChunkCutter& cutter, Index max_summed_series, const Block& grid_block,
              const Block& coefficient_block)
      : cutter_(cutter),
        grid_block_(grid_block),
        coefficient_dims_(coefficient_block.count.size()),
        grid_(2 * max_summed_series),
        sources_(max_summed_series),
        coefficients_(max_summed_series) {}

  /// The series that have Legendre sums, and then the eastward derivatives.
  std::array<GridFields, 2> on_grid(std::span<const SetArguments> sets, const Chunk& chunk, int team);
  std::span<const EastwardSource> eastward_sources(std::span<const SetArguments> sets, const Chunk& chunk);
  std::span<const CoefficientSeries> coefficients(std::span<const SetArguments> sets, const Chunk& chunk,
                                                  Direction direction);

 private:
  const ChunkCutter& cutter_;
  Block grid_block_;
  int coefficient_dims_;
  std::vector<GridSeries> grid_;
  std::vector<EastwardSource> sources_;
  std::vector<CoefficientSeries> coefficients_;
};

}  // namespace tesseral
