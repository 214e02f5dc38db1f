#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// For each value of a field, the stored value that it is.
using Arrangement = std::shared_ptr<const std::vector<Index>>;

/// Makes the variable read as one in `space`, which has its points in another order. A null arrangement keeps theirs.
void rearrange(FieldVariable& variable, std::shared_ptr<const Space> space, const Arrangement& sources);

}  // namespace tesseral::cli
