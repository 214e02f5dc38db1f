#pragma once

#include <cstdio>
#include <deque>

#include "ectrans/transi.h"
#include "routines.hpp"

// transi makes the same calls as a Fortran program does.

namespace tesseral::transi {

enum class Code {
  success = TRANS_SUCCESS,
  error = -1,
  not_implemented = -2,
  missing = -3,
  unrecognized = -4,
  stale = -5
};

/// A mistake that transi answers with a code. What a routine refuses stops the program, as in ecTrans.
struct Refusal : std::invalid_argument {
  Refusal(Code code, const std::string& message) : std::invalid_argument(message), code(code) {}

  Code code;
};

/// An array of no entries, as on a rank that holds nothing, may be null.
template <class T>
T* required(const char* name, T* pointer, Index entries = 1) {
  if (pointer == nullptr && entries != 0) throw Refusal(Code::missing, std::string(name) + " is null");
  return pointer;
}

/// The body of a function of the C interface.
template <class Body>
int answer_with_code(const char* function, const Body& body) noexcept {
  try {
    body();
    return TRANS_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s (in Tesseral's stand-in for ecTrans)\n", function, error.what());
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return static_cast<int>(refusal != nullptr ? refusal->code : Code::error);
  }
}

/// Collects the arguments of one routine.
class Call {
 public:
  /// An integer or a logical.
  Call& with(std::string_view name, int value) { return with(name, &integers_.emplace_back(value)); }
  /// A number or an array, with Fortran's order of extents, for the routine to read or write.
  template <class T>
  Call& with(std::string_view name, const T* data, std::initializer_list<Index> extents = {}) {
    describe(name, data, sizeof(T), extents);
    return *this;
  }
  Call& with_text(std::string_view name, std::string_view text) {
    describe(name, text.data(), text.size(), {});
    return *this;
  }

  void run(const char* name, void (*routine)(ectrans::Arguments&)) {
    ectrans::run_routine(name, routine, arguments_, {TESSERAL_ECTRANS_INTERFACE, DType::f64, false});
  }

 private:
  using Descriptor = CFI_CDESC_T(3);

  void describe(std::string_view name, const void* data, std::size_t element_bytes,
                std::initializer_list<Index> extents) {
    Descriptor& descriptor = descriptors_.emplace_back();
    descriptor.base_addr = const_cast<void*>(data);
    descriptor.elem_len = element_bytes;
    auto stride = static_cast<Index>(element_bytes);
    for (const Index extent : extents) {
      descriptor.dim[descriptor.rank++] = {0, extent, stride};
      stride *= extent;
    }
    arguments_.push_back({name, reinterpret_cast<const CFI_cdesc_t*>(&descriptor)});
  }

  std::deque<int> integers_;
  std::deque<Descriptor> descriptors_;
  std::vector<ectrans::Argument> arguments_;
};

/// Calls SETUP_TRANS0, unless that has been done.
void start();

/// The rings in the ranks' arrays.
inline int stored_rings(const Trans_t& trans) { return trans.ndgl + (trans.llatlon == 1 ? 2 : 0); }

}  // namespace tesseral::transi
