#include "source/listed_points.hpp"

#include <cmath>
#include <cstdlib>
#include <sstream>

using namespace tesseral;
using namespace tesseral::cli;

/// The input is a latitude and a longitude for each point. A grid that is recognized has each of those points once.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::istringstream words(std::string(data, size));
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  for (std::string north, east; words >> north >> east;) {
    latitudes.push_back(std::strtod(north.c_str(), nullptr));
    longitudes.push_back(std::strtod(east.c_str(), nullptr));
  }
  try {
    const std::optional<ListedPoints> found = recognize_points(latitudes, longitudes);
    if (!found) return 0;
    const Grid& grid = found->stored.grid;
    if (grid.points() != std::ssize(latitudes)) std::abort();
    for (Index ring = 0, point = 0; ring < grid.rings(); ++ring) {
      for (const double longitude : grid.longitudes(ring)) {
        const Index source = found->sources ? found->sources->at(point) : point;
        ++point;
        const bool is_there =
            found->stored.has_half_polar_cells || std::abs(latitudes.at(source) - grid.latitudes()[ring]) < 0.006;
        if (!is_there || !(std::abs(std::remainder(longitudes[source] - longitude, 360)) < 0.006)) std::abort();
      }
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
