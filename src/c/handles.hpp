#pragma once

#include <variant>

#include "base/fail.hpp"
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
  std::variant<tesseral::RealSHT, tesseral::VectorSHT, tesseral::ModelSHT> value;
  std::vector<tesseral::FieldSet> sets{};  ///< Kept between calls, so that they need not allocate.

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
struct tesseral_convolution {
  tesseral::SpectralConvolution value;
};
// NOLINTEND(readability-identifier-naming)

namespace tesseral::bindings {

template <class Kind, class Handle>
auto& transform_as(Handle& transform) {
  if (auto* typed = std::get_if<Kind>(&transform.value)) return *typed;
  const auto kind_of = []<class Any>(const Any*) {
    if (std::is_same_v<Any, ModelSHT>) return "field sets";
    return std::is_same_v<Any, RealSHT> ? "scalars" : "winds";
  };
  fail(Status::invalid_argument, "these arguments need a transform of ", kind_of(static_cast<Kind*>(nullptr)),
       ", and it is one of ", std::visit([&](const auto& given) { return kind_of(&given); }, transform.value));
}

}  // namespace tesseral::bindings
