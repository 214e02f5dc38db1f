#pragma once

#include "source/joined_axis.hpp"

namespace tesseral::cli {

/// The files' field variables, with those of one name as one. If they do not fit together, it has a defect that says
/// how.
std::vector<FieldVariable> join_fields(const std::vector<Source>& files, const std::vector<JoinedAxis>& axes);

}  // namespace tesseral::cli
