#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// The sphere that a variable's attributes describe in the words of a CF grid mapping, if they give a size. A doubt
/// about that size is added to `warnings`.
std::optional<Sphere> sphere_of(const Variable& mapping, std::vector<std::string>& warnings);

}  // namespace tesseral::cli
