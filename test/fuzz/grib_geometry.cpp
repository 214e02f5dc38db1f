#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "grib/geometry.hpp"

using namespace tesseral;
using namespace tesseral::cli;

/// The input is the members of a grid section as words. Arranging a message must use each of its values once.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::istringstream words(std::string(data, size));
  GridSection section;
  words >> section.type >> section.values >> section.truncations[0] >> section.truncations[1] >> section.truncations[2];
  words >> section.rows >> section.columns >> section.gaussian_number;
  words >> section.latitudes[0] >> section.latitudes[1] >> section.longitudes[0] >> section.longitudes[1];
  words >> section.scans_westward >> section.scans_by_column >> section.alternates;
  if (section.type == "healpix") words >> section.nside >> section.pixel_order;
  for (Index length = 0; words >> length;) section.row_lengths.push_back(length);

  const Geometry geometry(section);
  if (geometry.space().stored.has_value() != geometry.space().obstacle.empty()) std::abort();
  if (geometry.size() == 0 || geometry.size() > 1 << 20) return 0;
  if (!geometry.space().spectrum && geometry.space().stored_grid().size() != geometry.size()) std::abort();
  std::vector<double> scanned(geometry.size());
  std::iota(scanned.begin(), scanned.end(), 1);
  std::vector<double> arranged(scanned.size());
  geometry.arrange<double>(scanned, arranged);
  std::ranges::sort(arranged);
  if (arranged != scanned) std::abort();
  return 0;
}
