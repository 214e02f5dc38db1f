#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "base/fail.hpp"
#include "comm/connection.hpp"
#include "comm/group_state.hpp"

namespace tesseral {

/// The arguments of a collective call that must be equal on all ranks. Only text values allocate.
class Terms {
 public:
  template <class T>
  void add(const char* argument, T value) {
    Term& term = terms_.at(count_++);
    term.argument = argument;
    if constexpr (std::is_enum_v<T>) {
      term.value = name(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      term.value = value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      term.value = static_cast<Index>(value);
    } else {
      term.value = std::move(value);
    }
  }

  std::uint64_t hash() const;
  /// A line "argument\tvalue" for each term.
  std::string describe() const;

 private:
  struct Term {
    const char* argument = nullptr;
    std::variant<Index, double, const char*, Shape, std::string> value;
  };

  std::array<Term, 32> terms_;
  std::size_t count_ = 0;
};

/// Throws the same Error on all ranks if one of them has failed or their terms differ. Without a communicator it
/// throws this rank's failure.
void settle(Communicator* communicator, const char* call, const Terms& terms, const std::optional<Error>& failure);

/// Runs `prepare(terms)`, which checks this rank's arguments and allocates, and then settles with the other ranks.
template <class Prepare>
void agree(Communicator* communicator, const char* call, const Prepare& prepare) {
  Terms terms;
  terms.add("the call", call);
  std::optional<Error> failure;
  try {
    prepare(terms);
  } catch (const std::exception&) {
    failure = current_error();
  }
  settle(communicator, call, terms, failure);
}

/// For the calls that need no other rank, and so fail on their own.
template <class Check>
void check_alone(const char* call, const Check& check) {
  agree(nullptr, call, [&](Terms&) { check(); });
}

/// For constructors and other rare calls, which always compare.
template <class Prepare>
void agree(const Group& group, const char* call, const Prepare& prepare) {
  complete_transport(state_of(group));
  agree(state_of(group).communicator.get(), call, prepare);
}

/// For the calls of a time step, which compare unless the group's check_calls is off.
template <class Prepare>
void agree_on_call(const Group& group, const char* call, const Prepare& prepare) {
  Group::State& state = state_of(group);
  complete_transport(state);
  agree(state.options.check_calls ? state.communicator.get() : nullptr, call, [&](Terms& terms) {
    if (state.transport) state.transport->check_health();
    prepare(terms);
  });
}

}  // namespace tesseral
