#pragma once

#include <ISO_Fortran_binding.h>

#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tesseral/tensor.hpp"

namespace tesseral::ectrans {

/// Ends the routine, and then the program, with this message.
template <class... Parts>
[[noreturn]] void stop(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

/// The library that a routine was called in.
struct Library {
  bool is_from(int major, int minor) const { return version >= 100 * major + minor; }

  int version;  ///< As number_of() in interface.py gives it.
  DType precision;
  bool is_on_gpu;
};

struct Argument {
  std::string_view name;
  const CFI_cdesc_t* descriptor;  ///< Null if it is left out.
  bool is_understood = false;
};

/// A real Fortran array, with its dimensions in reverse, as C++ has them.
struct Array {
  /// The first `count` entries of a dimension, which must have that many.
  Array first(int dim, Index count) const { return part(dim, 0, count); }
  Array part(int dim, Index begin, Index count) const;

  std::string_view name;
  View view;
};

/// One call's arguments, by ecTrans's names. Asking for one marks it as understood.
class Arguments {
 public:
  using Procedure = void (*)();

  Arguments(std::span<Argument> given, const Library& library) : given_(given), library_(library) {}

  const Library& library() const { return library_; }
  bool has(std::string_view name) { return find(name) != nullptr; }
  /// Those of the arguments that are given.
  std::vector<std::string_view> names() const;
  /// For hints, which change no result.
  void accept(std::initializer_list<std::string_view> names);
  void accept_all();
  /// Stops at an argument that is given, and that nobody has asked for.
  void refuse_others() const;

  std::optional<int> integer(std::string_view name);
  /// Stops unless it is from `low` to `high`.
  int integer(std::string_view name, int fallback, Index low, Index high);
  bool logical(std::string_view name, bool fallback = false) { return integer(name).value_or(fallback ? 1 : 0) != 0; }
  std::optional<double> real(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  /// Null if it is left out.
  Procedure procedure(std::string_view name);
  /// The first `count` entries, or all, which must be from 1 to `high`. The result counts from 0.
  std::optional<std::vector<int>> indices(std::string_view name, Index high, std::optional<Index> count = {});
  std::optional<Array> array(std::string_view name);
  Array required_array(std::string_view name);
  std::vector<double> reals(std::string_view name, Index count);

  // Each of these does nothing unless the argument is given. An array may be larger than its answer.
  void answer(std::string_view name, Index value);
  /// Integers or logicals. A table is `columns` lists, one after another.
  void answer(std::string_view name, const std::vector<Index>& values, Index columns = 1);
  void answer(std::string_view name, const std::vector<double>& values);

 private:
  const CFI_cdesc_t* find(std::string_view name);

  std::span<Argument> given_;
  Library library_;
};

}  // namespace tesseral::ectrans
