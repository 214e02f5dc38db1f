#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "tesseral/error.hpp"

namespace tesseral {

/// The parts as one text. The library's own types are written with their to_string() or name().
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  // A stream would otherwise hide a failed allocation, and give a part of the text.
  out.exceptions(std::ios::badbit);
  out.imbue(std::locale::classic());
  out.precision(15);
  const auto write = [&out](const auto& part) {
    if constexpr (requires { out << part; }) {
      out << part;
    } else if constexpr (requires { name(part); }) {
      out << name(part);
    } else {
      out << to_string(part);
    }
  };
  (write(parts), ...);
  return out.str();
}

template <class... Parts>
[[noreturn]] void fail(Status status, const Parts&... parts) {
  throw Error(status, text(parts...));
}

/// The exception in flight, as an Error.
Error current_error();

}  // namespace tesseral
