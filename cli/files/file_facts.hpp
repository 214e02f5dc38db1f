#pragma once

#include "job.hpp"

namespace tesseral::cli {

/// What `info` says of the input files. What would stop or worry another command is added to `warnings`. For rank 0.
Json describe_files(const Options& options, std::vector<std::string>& warnings);

}  // namespace tesseral::cli
