#pragma once

#include "job.hpp"

// Grids and spectra as reports, the attributes of files and messages between ranks hold them.

namespace tesseral::cli {

Json to_json(const Grid& grid);
Grid grid_from_json(const Json& object);

Json to_json(const Spectrum& spectrum);
Spectrum spectrum_from_json(const Json& object);

}  // namespace tesseral::cli
