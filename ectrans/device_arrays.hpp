#pragma once

#include "arguments.hpp"
#include "machine.hpp"

// Where the GPU libraries find the caller's arrays. The others take every array on the host.

namespace tesseral::ectrans {

/// On the GPU if LPGP_ON_GPU is set, and otherwise on the host.
Array locate_grid(Arguments& arguments, const Machine& machine, const char* name);
/// On the GPU if they are there.
Array locate_spectra(Arguments& arguments, const Machine& machine, const char* name);

}  // namespace tesseral::ectrans
