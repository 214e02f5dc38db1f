#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "base/fail.hpp"

namespace tesseral {

inline constexpr const char* unknown_name = "unknown";

/// The name of an enumerator that is numbered from 0.
template <class Enum>
const char* enum_name(Enum value, std::initializer_list<const char*> names) noexcept {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names.begin()[index] : unknown_name;
}

/// Refuses a number that was cast to an enum without being one of its values.
template <class Enum>
void check_enum(const char* argument, Enum value) {
  const auto known = [](Enum candidate) { return std::string_view(name(candidate)) != unknown_name; };
  if (known(value)) return;
  std::string accepted;
  for (int i = 0; known(static_cast<Enum>(i)); ++i) accepted += text(i > 0 ? ", " : "", static_cast<Enum>(i));
  fail(Status::invalid_argument, argument, " is ", static_cast<int>(value), "; it must be one of ", accepted);
}

}  // namespace tesseral
