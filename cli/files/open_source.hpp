#pragma once

#include "job.hpp"
#include "source/source.hpp"

namespace tesseral::cli {

/// The inputs as one source, cut to what the options select. Each file's content says which format it has.
Source open_source(const Options& options);

/// Finds the classic reduced grid, or that of the template file, which --grid names. Collective.
void look_up_grid(Job& job);

}  // namespace tesseral::cli
