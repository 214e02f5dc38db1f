// Takes the place of the other files here, in a build without ecCodes.

#include "grib/grib_source.hpp"
#include "grib/grib_writer.hpp"

namespace tesseral::cli {
namespace {

constexpr const char* without_eccodes =
    ", and this program was built without ecCodes; ./run builds with it, and so does -Dgrib=enabled once it is "
    "installed";

}  // namespace

Source open_grib(const std::vector<std::string>& paths) {
  throw FileError(paths.at(0), std::string("it is a GRIB file") + without_eccodes);
}

std::vector<Index> classic_ring_lengths(Index /*gaussian_number*/) {
  throw InputError(std::string("the rings of the classic reduced grids are among ecCodes's samples") + without_eccodes);
}

std::unique_ptr<FieldWriter> make_grib_writer(const OutputPlan& plan) {
  throw InputError(plan.options.output + " is named as GRIB" + without_eccodes);
}

}  // namespace tesseral::cli
