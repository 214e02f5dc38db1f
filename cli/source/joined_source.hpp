#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// Several files as one. Each may hold other variables, another period, or both.
Source join_sources(std::vector<Source> files);

}  // namespace tesseral::cli
