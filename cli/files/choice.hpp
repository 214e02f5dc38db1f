#pragma once

#include "files/components.hpp"

// Which of a source's variables a command takes.

namespace tesseral::cli {

struct VariableChoice {
  /// The names in their order, each once.
  static VariableChoice asking_for(const std::vector<std::string>& names);
  /// Those of --var, or else all.
  static VariableChoice by_options(const Source& source, const Options& options);

  /// The variables to read: those that were asked for, and then their partners.
  std::vector<std::string> names{};
  std::size_t asked = 0;
  /// Those that are transformed together. On a grid they are u and v, unless the next member says otherwise.
  std::vector<WindNames> pairs{};
  bool are_vorticities = false;
};

/// The chosen variables. They are refused unless all can be read, and a transform can take their spaces. A pair keeps
/// only the fields that both have, which takes --skip-incomplete if that is not all.
std::vector<FieldVariable> take_variables(Source& source, const VariableChoice& choice, const Options& options);

/// The further fields that the levels of those are defined by, such as the surface pressure under hybrid levels.
std::vector<FieldVariable> level_terms(const Source& source, const std::vector<FieldVariable>& taken);

/// Refuses a variable whose space has an obstacle.
[[noreturn]] void refuse_space(const Source& source, const FieldVariable& variable);

}  // namespace tesseral::cli
