#include "files/grid_recognition.hpp"

#include <cmath>
#include <cstdlib>
#include <sstream>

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
    const StoredGrid stored = recognize_grid(angles[0], angles[1]);
    const std::vector<double> latitudes = stored.grid.latitudes();
    const std::vector<double> longitudes = stored.grid.longitudes(0);
    for (std::size_t j = 0; j < latitudes.size(); ++j) {
      if (!(std::abs(latitudes[j] - angles[0].at(j)) < 0.006)) std::abort();
    }
    for (std::size_t k = 0; k < angles[1].size(); ++k) {
      if (!(std::abs(std::remainder(longitudes.at(stored.columns.at(k)) - angles[1][k], 360)) < 0.011)) std::abort();
    }
    if (stored.without_repeat().columns.size() != longitudes.size()) std::abort();
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
