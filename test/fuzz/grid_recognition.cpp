#include <array>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "source/stored_grid.hpp"
#include "tesseral/error.hpp"

using namespace tesseral;
using namespace tesseral::cli;

/// The input is a line of latitudes and a line of longitudes. A grid that is recognized has those points.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::istringstream lines(std::string(data, size));
  std::array<std::vector<double>, 2> angles;
  for (std::vector<double>& list : angles) {
    std::string line;
    std::getline(lines, line);
    std::istringstream words(line);
    for (std::string word; words >> word;) list.push_back(std::strtod(word.c_str(), nullptr));
  }
  try {
    const StoredGrid stored = StoredGrid::recognize(angles[0], angles[1]);
    const std::vector<double> latitudes = stored.grid.latitudes();
    const std::vector<double> longitudes = stored.grid.longitudes(0);
    for (std::size_t j = 0; j < latitudes.size(); ++j) {
      const bool is_half_cell = stored.has_half_polar_cells && (j == 0 || j + 1 == latitudes.size());
      const double slack = is_half_cell ? 45 / static_cast<double>(latitudes.size() - 1) : 0;
      if (!(std::abs(latitudes[j] - angles[0].at(j)) < 0.006 + slack)) std::abort();
    }
    for (std::size_t k = 0; k < angles[1].size(); ++k) {
      if (!(std::abs(std::remainder(longitudes.at(stored.columns.at(k)) - angles[1][k], 360)) < 0.011)) std::abort();
    }
    if (stored.for_output().columns.size() != longitudes.size()) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
