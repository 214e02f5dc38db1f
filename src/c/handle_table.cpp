// Fortran's assignment copies a handle, and a new object may take the address of a destroyed one. So the Fortran module
// has each of its handles numbered here, and asks whether that number still lives. These functions are in no header.

#include <cstdint>
#include <mutex>
#include <set>

#include "c/handles.hpp"

namespace tesseral::bindings {
namespace {

struct HandleTable {
  std::mutex mutex;
  std::set<std::int64_t> living;
  std::int64_t latest = 0;
};

/// Never destroyed, since a host may destroy its objects at exit.
HandleTable& handle_table() {
  static union Immortal {
    Immortal() : table() {}
    Immortal(const Immortal&) = delete;
    Immortal& operator=(const Immortal&) = delete;
    ~Immortal() {}  // NOLINT(modernize-use-equals-default): a union's default one is deleted.
    HandleTable table;
  } kept;
  return kept.table;
}

}  // namespace
}  // namespace tesseral::bindings

using tesseral::bindings::handle_table;

extern "C" {

/// Without memory it gives 0, which always counts as living.
TESSERAL_API std::int64_t tesseral_fortran_number_handle() {
  const std::scoped_lock lock(handle_table().mutex);
  try {
    return *handle_table().living.insert(++handle_table().latest).first;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

TESSERAL_API bool tesseral_fortran_handle_lives(std::int64_t number) {
  const std::scoped_lock lock(handle_table().mutex);
  return number == 0 || handle_table().living.contains(number);
}

TESSERAL_API void tesseral_fortran_forget_handle(std::int64_t number) {
  const std::scoped_lock lock(handle_table().mutex);
  handle_table().living.erase(number);
}

/// Options that every constructor refuses. Null ones would stand for the defaults.
TESSERAL_API const tesseral_options* tesseral_fortran_destroyed_options() {
  static const tesseral_options refused{{{"of a destroyed tesseral_options", tesseral::Index{0}}}};
  return &refused;
}
}
