#include <algorithm>

#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

template <class Make>
tesseral_status create(const tesseral_options* options, tesseral_grid** grid, const Make& make) {
  return constructing(grid, [&] {
    tesseral_grid*& result = required("grid", grid);
    result = new tesseral_grid{make(grid_options(settings_of(options)))};
  });
}

template <class T>
std::vector<T> by_ring(const char* argument, const T* numbers, int64_t rings) {
  if (rings > Grid::max_rings) fail(Status::limit_exceeded, "rings is ", rings, "; the limit is ", Grid::max_rings);
  const std::span given = required_array(argument, numbers, rings);
  return {given.begin(), given.end()};
}

}  // namespace

tesseral_status tesseral_grid_create(tesseral_grid_kind kind, int64_t nlat, int64_t nlon,
                                     const tesseral_options* options, tesseral_grid** grid) {
  return create(options, grid,
                [&](const GridOptions& read) { return Grid(choice<GridKind>("kind", kind, 4), nlat, nlon, read); });
}

tesseral_status tesseral_grid_reduced_gauss(int64_t rings, const int64_t* ring_lengths, const tesseral_options* options,
                                            tesseral_grid** grid) {
  return create(options, grid, [&](const GridOptions& read) {
    return Grid::reduced_gauss(by_ring("ring_lengths", ring_lengths, rings), read);
  });
}

tesseral_status tesseral_grid_octahedral(int64_t n, const tesseral_options* options, tesseral_grid** grid) {
  return create(options, grid, [&](const GridOptions& read) { return Grid::octahedral(n, read); });
}

tesseral_status tesseral_grid_healpix(int64_t nside, int nested, tesseral_grid** grid) {
  return create(nullptr, grid, [&](const GridOptions&) {
    return Grid::healpix(nside, nested != 0 ? PixelOrder::nested : PixelOrder::ring);
  });
}

tesseral_status tesseral_grid_from_rings(int64_t rings, const double* latitudes, const int64_t* ring_lengths,
                                         const double* first_longitudes, const double* weights, tesseral_grid** grid) {
  return create(nullptr, grid, [&](const GridOptions&) {
    return Grid::from_rings(by_ring("latitudes", latitudes, rings), by_ring("ring_lengths", ring_lengths, rings),
                            by_ring("first_longitudes", first_longitudes, rings),
                            weights != nullptr ? by_ring("weights", weights, rings) : std::vector<double>());
  });
}

void tesseral_grid_destroy(tesseral_grid* grid) { delete grid; }

tesseral_status tesseral_grid_query(const tesseral_grid* grid, int64_t* rings, int64_t* points,
                                    int64_t* max_exact_truncation) {
  return guarded([&] {
    const Grid& asked = required("grid", grid).value;
    give(rings, asked.rings());
    give(points, asked.points());
    if (max_exact_truncation != nullptr) *max_exact_truncation = asked.max_exact_truncation();
  });
}

tesseral_status tesseral_grid_rings(const tesseral_grid* grid, int64_t capacity, double* latitudes, double* weights,
                                    int64_t* lengths) {
  return guarded([&] {
    const Grid& asked = required("grid", grid).value;
    check_at_least("capacity", capacity, asked.rings());
    if (latitudes != nullptr) std::ranges::copy(asked.latitudes(), latitudes);
    if (weights != nullptr) std::ranges::copy(asked.weights(), weights);
    for (Index ring = 0; lengths != nullptr && ring < asked.rings(); ++ring) lengths[ring] = asked.ring_length(ring);
  });
}

tesseral_status tesseral_grid_longitudes(const tesseral_grid* grid, int64_t ring, int64_t capacity,
                                         double* longitudes) {
  return guarded([&] {
    const Grid& asked = required("grid", grid).value;
    check_at_least("capacity", capacity, asked.ring_length(ring));
    std::ranges::copy(asked.longitudes(ring), &required("longitudes", longitudes));
  });
}
