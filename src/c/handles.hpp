#pragma once

#include <variant>

#include "c/settings.hpp"
#include "tesseral/tesseral.h"

// NOLINTBEGIN(readability-identifier-naming)
struct tesseral_options {
  tesseral::bindings::Settings value;
};
struct tesseral_group {
  tesseral::Group value;
};
struct tesseral_mesh {
  tesseral::Mesh value;
};
struct tesseral_grid {
  tesseral::Grid value;
};
struct tesseral_transform {
  std::variant<tesseral::RealSHT, tesseral::VectorSHT> value;

  const tesseral::Transform& common() const {
    return std::visit([](const auto& transform) -> const tesseral::Transform& { return transform; }, value);
  }
};
struct tesseral_spectral_operators {
  tesseral::SpectralOperators value;
  tesseral::Group group;
};
struct tesseral_linear {
  tesseral::ParallelLinear value;
};
// NOLINTEND(readability-identifier-naming)
