#pragma once

#include "files/field_variable.hpp"

namespace tesseral::cli {

using WindNames = std::array<std::string, 2>;

/// The pairs of u and v among the fields: by standard name if that gives one pair, and otherwise by the usual names.
std::vector<WindNames> find_winds(const NetcdfFile& file, const std::vector<FieldVariable>& fields);
/// The pair that the options name, or else the file's only one.
WindNames choose_winds(const NetcdfFile& file, const Options& options);

/// The units that u and v share, with every spelling of metres a second as "m s-1". Refuses a pair that does not match.
std::string wind_units(const NetcdfFile& file, const FieldVariable& u, const FieldVariable& v);

}  // namespace tesseral::cli
