// Takes the place of the other files here, in a build without ecCodes.

#include "grib/grib_source.hpp"

namespace tesseral::cli {

Source open_grib(const std::vector<std::string>& paths) {
  throw FileError(
      paths.at(0),
      "it is a GRIB file, and this program was built without ecCodes; install it (Debian's libeccodes-dev), "
      "and build with -Dgrib=enabled");
}

}  // namespace tesseral::cli
