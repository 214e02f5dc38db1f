#pragma once

#include "source/joined_axis.hpp"

namespace tesseral::cli {

/// The files' field variables of one name as one. If they do not fit together, it has a defect that says how.
FieldVariable join_field(const std::string& name, const std::vector<Source>& files,
                         const std::vector<JoinedAxis>& axes);

}  // namespace tesseral::cli
