#pragma once

#include <span>

#include "tesseral/grid.hpp"

namespace tesseral::cli {

/// A pole is one point with one wind, so along its row u and v must each be a wave of order 1. Some files have one
/// value all along it, which would ring over the globe. This rebuilds such rows of one wind from the rings next to
/// them. Returns how many of the two poles needed it.
template <class T>
int rebuild_pole_rows(const Grid& grid, std::span<const double> latitudes, std::span<T> u, std::span<T> v);

}  // namespace tesseral::cli
