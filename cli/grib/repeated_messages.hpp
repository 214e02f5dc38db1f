#pragma once

#include "grib/field_decoder.hpp"

namespace tesseral::cli {

/// Leaves each variable with one message for a start, step, member and level, in that order. Of messages with equal
/// values one is kept. Others split their variable by their periods, or by whatever key tells them apart. Without such
/// a key it has a defect.
std::vector<IndexedVariable> resolve_repeats(std::vector<IndexedVariable> variables, FieldDecoder& decoder);

}  // namespace tesseral::cli
