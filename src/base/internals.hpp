#pragma once

#include <utility>

namespace tesseral {

/// The library's way into the public classes that name it as their friend.
struct Internals {
  template <class Public>
  static auto& state(const Public& object) noexcept {
    return *object.state_;
  }
  /// The same for a class that holds its state by value.
  template <class Public>
  static const auto& value(const Public& object) noexcept {
    return object.state_;
  }
  template <class Public, class... Arguments>
  static Public make(Arguments&&... arguments) {
    return Public(std::forward<Arguments>(arguments)...);
  }
};

template <class Public>
auto& state_of(const Public& object) noexcept {
  return Internals::state(object);
}

}  // namespace tesseral
