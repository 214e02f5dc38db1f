#pragma once

#include <utility>
#include <vector>

#include "schedule/schedule.hpp"

namespace tesseral {

/// Where each of a schedule's buffers starts in the workspace, in reals per series.
struct Buffers {
  Buffers(const Problem& problem, const Schedule& schedule) {
    // The grid buffers are done with before the spectral ones are filled, and the reverse, so they share their space.
    Index grid_end = 0;
    Index spectral_end = 0;
    for (const TeamLink& link : schedule.links) {
      grid.push_back(std::exchange(grid_end, grid_end + link.grid_route.size));
      spectral.push_back(std::exchange(spectral_end, spectral_end + link.spectral_route.size));
    }
    const Index iterated = problem.step_sizes.empty() ? 0 : schedule.computed_size;
    residual = spectral_end;
    solution = residual + iterated;
    fourier = round_up(std::max(grid_end, solution + iterated), 16);
    end = fourier + schedule.fourier_route.size;
  }

  std::vector<Index> grid;      ///< For each team.
  std::vector<Index> spectral;  ///< For each team.
  Index residual = 0;           ///< Of an iteration, like `solution`.
  Index solution = 0;
  Index fourier = 0;
  Index end = 0;
};

}  // namespace tesseral
