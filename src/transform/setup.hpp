#pragma once

#include "comm/agreement.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

struct Layouts {
  Layout grid;
  Layout coefficients;
};

/// Checks a transform's arguments, lists those that the ranks must share, and divides both spaces over the mesh.
Layouts check_transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                        Terms& terms);

}  // namespace tesseral
