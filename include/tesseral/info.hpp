#pragma once

#include <string>
#include <vector>

#include "tesseral/export.h"

namespace tesseral {

/// The library's version, as "major.minor.patch".
TESSERAL_API const char* version() noexcept;

/// How the MPI library that Tesseral is linked to describes itself. It needs no MPI_Init. A build without MPI
/// gives an empty text.
TESSERAL_API std::string mpi_version();

/// The CPU kernels that this build can run here, best first: some of "avx512", "avx2" and "neon", then "portable".
TESSERAL_API std::vector<std::string> instruction_sets();

}  // namespace tesseral
