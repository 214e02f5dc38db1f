#pragma once

#include <string>

#include "job.hpp"

namespace tesseral::cli {

/// Adds to a report the least time that each stage of a transform could take on the CPU, with the work divided evenly
/// over the ranks and threads. Returns a row of the table of timings, and a line on the rates. Collective.
std::string write_floors(const Transform& sht, Index fields, Json& report);

}  // namespace tesseral::cli
