#pragma once

#include <cstdint>
#include <span>

namespace tesseral {

/// The width of the H x W mesh whose transforms send least between nodes. `nodes` names the node of each rank.
int choose_mesh_width(std::span<const std::uint64_t> nodes);

}  // namespace tesseral
