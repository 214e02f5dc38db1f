#pragma once

#include <memory>
#include <new>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "c/handles.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral::bindings {

using detail::CallKind;

/// Keeps the exception in flight as this thread's error, and gives its status.
tesseral_status record_failure() noexcept;

/// Runs the body of a C function.
template <class Body>
tesseral_status guarded(const Body& body) noexcept {
  try {
    body();
    return TESSERAL_OK;
  } catch (...) {
    return record_failure();
  }
}

template <class T>
T& required(const char* argument, T* pointer) {
  if (pointer == nullptr) fail(Status::invalid_argument, argument, " is null");
  return *pointer;
}

template <class T>
std::span<T> required_array(const char* argument, T* pointer, Index count) {
  if (count < 0) fail(Status::invalid_argument, argument, " has ", count, " entries; the count must not be negative");
  return {count > 0 ? &required(argument, pointer) : nullptr, static_cast<std::size_t>(count)};
}

/// A C enum's number, which is below `count`.
template <class Enum>
Enum choice(const char* argument, int number, int count) {
  if (number < 0 || number >= count)
    fail(Status::invalid_argument, argument, " is ", number, "; it must be from 0 to ", count - 1);
  return static_cast<Enum>(number);
}

template <class T, class Value>
void give(T* result, const Value& value) {
  if (result != nullptr) *result = static_cast<T>(value);
}

const Settings& settings_of(const tesseral_options* options);
View read_view(const char* argument, const tesseral_view& given);

/// The memory of a handle. It is taken before the collective constructor, so that its failure can reach all ranks.
template <class Handle>
class NewHandle {
 public:
  NewHandle(const char* argument, Handle** place)
      : place_(&required(argument, place)), memory_(::operator new(sizeof(Handle))) {}

  template <class... Members>
  void fill(Members&&... members) {
    *place_ = new (memory_.get()) Handle{std::forward<Members>(members)...};
    std::ignore = memory_.release();
  }

 private:
  struct Free {
    void operator()(void* memory) const { ::operator delete(memory); }
  };

  Handle** place_;
  std::unique_ptr<void, Free> memory_;
};

/// Reads the arguments of one call. A fault in them fails a collective call on all of the group's ranks.
class Call {
 public:
  Call(const char* name, const Group& group, CallKind kind) : name_(name), group_(group), kind_(kind) {}

  template <class Read>
  decltype(auto) read(const Read& read_arguments) const {
    try {
      return read_arguments();
    } catch (const std::exception&) {
      detail::fail_call(group_, name_, current_error(), kind_);
    }
  }

  View view(const char* argument, const tesseral_view* given) const;

  template <class Handle>
  NewHandle<Handle> result(const char* argument, Handle** place) const {
    return read([&] { return NewHandle(argument, place); });
  }

 private:
  const char* name_;
  const Group& group_;
  CallKind kind_;
};

/// The same as guarded(), for a constructor. Its handle is null after a failure.
template <class Handle, class Body>
tesseral_status constructing(Handle** place, const Body& body) noexcept {
  if (place != nullptr) *place = nullptr;
  return guarded(body);
}

/// The same for a group. If this rank cannot read its arguments, `share` throws that fault on all ranks.
template <class Open, class Share>
tesseral_status opening_group(const tesseral_options* options, tesseral_group** group, const Open& open,
                              const Share& share) noexcept {
  return constructing(group, [&] {
    GroupOptions read;
    std::optional<NewHandle<tesseral_group>> result;
    try {
      result.emplace("group", group);
      read = group_options(settings_of(options));
    } catch (const std::exception&) {
      share(current_error());
      throw;
    }
    result->fill(open(read));
  });
}

}  // namespace tesseral::bindings
