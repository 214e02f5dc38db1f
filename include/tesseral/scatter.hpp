#pragma once

#include "tesseral/execution.hpp"
#include "tesseral/layout.hpp"
#include "tesseral/mesh.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

/// Divides whole fields on rank `root` into the ranks' blocks. Collective over the mesh.
/// `whole` is [..., global shape] and is only read on the root. `block` is [..., stored shape].
/// Padding and coefficients with m > l become 0.
TESSERAL_API void scatter(const Mesh& mesh, const Layout& layout, const ConstView& whole, const View& block,
                          int root = 0, const Execution& execution = {});

/// Joins the ranks' blocks into whole fields on rank `root`, without the padding. Collective over the mesh.
/// `whole` is only written on the root; the other ranks may pass {}.
TESSERAL_API void gather(const Mesh& mesh, const Layout& layout, const ConstView& block, const View& whole,
                         int root = 0, const Execution& execution = {});

}  // namespace tesseral
