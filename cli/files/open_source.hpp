#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// The inputs as one source. A file's first bytes say which format it has, and its name does not matter.
Source open_source(const std::vector<std::string>& paths);

}  // namespace tesseral::cli
