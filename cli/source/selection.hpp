#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// Cuts the variables and their companions to the entries that --select and --at take. A variable without such a
/// dimension stays whole, and one that is left without a field moves to `unselected`.
void select_entries(Source& source, const Options& options);

/// Cuts off the entries at which none of these variables has a field, such as the times that only others have.
void keep_used_entries(Source& source, const std::vector<std::string>& names);

/// The coordinate of a leading dimension. Without one, its entries count from 0.
Companion coordinate_along(const Source& source, const Dimension& dimension);

}  // namespace tesseral::cli
