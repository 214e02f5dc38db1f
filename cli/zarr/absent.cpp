// Takes the place of the other files here, in a build without the libraries that decompress chunks.

#include "zarr/zarr_store.hpp"

namespace tesseral::cli {

std::shared_ptr<ArrayFile> open_zarr(const std::string& folder) {
  throw FileError(folder,
                  "it is a folder, and this program was built without Zarr; install Blosc, Zstandard and zlib, and "
                  "build with -Dzarr=enabled");
}

}  // namespace tesseral::cli
