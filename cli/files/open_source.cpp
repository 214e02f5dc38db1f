#include "files/open_source.hpp"

#include <filesystem>
#include <fstream>

#include "grib/grib_source.hpp"
#include "netcdf/netcdf_source.hpp"
#include "source/joined_source.hpp"

namespace tesseral::cli {
namespace {

bool is_grib(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    throw FileError(path, error ? error.message() : "it is not a regular file");
  std::string start(4096, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  if (start.starts_with("CDF") || start.find("\x89HDF") < start.find("GRIB")) return false;
  // A bulletin has a header before its first message. The eighth byte of a message is the edition.
  for (std::size_t at = start.find("GRIB"); at != std::string::npos; at = start.find("GRIB", at + 1)) {
    if (at + 7 >= start.size() ? at == 0 : start[at + 7] == 1 || start[at + 7] == 2) return true;
  }
  return false;
}

}  // namespace

Source open_source(const std::vector<std::string>& paths) {
  std::vector<std::string> grib_paths;
  Index first_grib = 0;
  std::vector<Source> files;
  for (const std::string& path : paths) {
    if (is_grib(path)) {
      if (grib_paths.empty()) first_grib = std::ssize(files);
      grib_paths.push_back(path);
    } else {
      files.push_back(open_netcdf(path));
    }
  }
  if (!grib_paths.empty()) files.insert(files.begin() + first_grib, open_grib(grib_paths));
  return join_sources(std::move(files));
}

}  // namespace tesseral::cli
