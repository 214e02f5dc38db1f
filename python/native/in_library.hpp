#pragma once

#include <nanobind/nanobind.h>

// How a call of the library lives beside the interpreter: the GIL, signals, errors and the interpreter's exit.

namespace tesseral::python {

/// Around a call of the library. It releases the GIL, and lets a signal or the interpreter's exit end a wait.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* outer_;  ///< Of the call that a signal handler has paused to make this one, if any.
};

/// The same, and it marks an Error as one that all ranks already have.
class InLibrary : WithoutGil {
 public:
  ~InLibrary();
};

/// Around a step back into Python. It holds the GIL, whether or not this thread had it.
class BackInPython {
 public:
  BackInPython();
  BackInPython(const BackInPython&) = delete;
  BackInPython& operator=(const BackInPython&) = delete;
  ~BackInPython();

  /// A ConnectionError of the method becomes the library's Error. Anything else comes from a signal handler: it ends
  /// the library's call too, and then reaches the caller in that Error's place.
  nanobind::object call(nanobind::handle object, const char* method, const nanobind::tuple& arguments) const;

 private:
  PyThreadState* released_;  ///< Null if the thread had the GIL.
};

inline constexpr nanobind::call_guard<InLibrary> in_library{};

/// Once, when the module is loaded.
void attach_to_interpreter();

/// Once mpi4py is loaded, so that calls have ended before it finalizes MPI. It needs the GIL.
void end_calls_before_mpi();

}  // namespace tesseral::python
