#pragma once

#include "source/source.hpp"

// Which of a source's variables a command takes.

namespace tesseral::cli {

/// The named variables in the order given, or all if none is named, with the entries that --at picks. They are refused
/// unless all can be read and lie in one space, which a transform can take.
std::vector<FieldVariable> take_variables(const Source& source, const std::vector<std::string>& names,
                                          const Options& options);

/// The further fields that the levels of those are defined by, such as the surface pressure under hybrid levels.
std::vector<FieldVariable> level_terms(const Source& source, const std::vector<FieldVariable>& taken);

/// Refuses a variable whose space has an obstacle.
[[noreturn]] void refuse_space(const Source& source, const FieldVariable& variable);

}  // namespace tesseral::cli
