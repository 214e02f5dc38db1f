#pragma once

#include <utility>
#include <vector>

#include "schedule/schedule.hpp"

namespace tesseral {

/// Where each of a schedule's buffers starts in the workspace, in reals per series.
struct Buffers {
  explicit Buffers(const Schedule& schedule) {
    // The grid buffers are done with before the spectral ones are filled, and the reverse, so they share their space.
    Index grid_end = 0;
    Index spectral_end = 0;
    for (const TeamLink& link : schedule.links) {
      grid.push_back(std::exchange(grid_end, grid_end + link.grid_route.size));
      spectral.push_back(std::exchange(spectral_end, spectral_end + link.spectral_route.size));
    }
    fourier = std::max(grid_end, spectral_end);
    end = fourier + schedule.fourier_route.size;
  }

  std::vector<Index> grid;      ///< For each team.
  std::vector<Index> spectral;  ///< For each team.
  Index fourier = 0;
  Index end = 0;
};

}  // namespace tesseral
