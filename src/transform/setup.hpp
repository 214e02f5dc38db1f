#pragma once

#include "comm/agreement.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

struct Layouts {
  Layout grid;
  Layout coefficients;
};

/// Checks a transform's arguments with the other ranks, and divides both spaces over the mesh. `identity` becomes a
/// hash of the arguments. Collective.
Layouts agree_on_layouts(const char* call, const Mesh& mesh, const Grid& grid, const Spectrum& spectrum,
                         const TransformOptions& options, Index& identity);

}  // namespace tesseral
