#include "in_library.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "tesseral/detail/bindings.hpp"

namespace tesseral::python {
namespace {

namespace nb = nanobind;

std::atomic<int> running_calls = 0;
std::atomic<bool> is_exiting = false;
unsigned long main_thread = 0;
thread_local PyThreadState* released_state = nullptr;
thread_local bool error_is_shared = false;
/// What a signal handler raised during this thread's call.
thread_local PyObject* interruption = nullptr;

/// An exiting interpreter ends a daemon thread that wants the GIL by unwinding its stack, which would abort in a
/// destructor. The thread sleeps here instead, until the process ends.
template <class Work>
[[gnu::noinline]] void sleeping_if_ended(const Work& work) {
  struct SleepIfUnwound {
    bool is_unwound = true;
    ~SleepIfUnwound() {
      while (is_unwound) pause();
    }
  } guard;
  work();
  guard.is_unwound = false;
}

void retake_gil(PyThreadState* state) {
  sleeping_if_ended([&] { PyEval_RestoreThread(state); });
}

/// Keeps the exception that is set, to raise it when the library's call has ended.
void keep_interruption() {
  const nb::python_error raised;
  if (interruption != nullptr) return;
  interruption = raised.value().inc_ref().ptr();
  // The group is about to retire, so no other rank can be told.
  if (PyObject_SetAttrString(interruption, "_shared", Py_True) != 0) PyErr_Clear();
}

/// Runs Python's signal handlers, as its own blocking calls do.
bool ends_the_wait() {
  if (is_exiting || interruption != nullptr) return true;
  if (released_state == nullptr || PyThread_get_thread_ident() != main_thread) return false;
  const BackInPython python;
  if (PyErr_CheckSignals() != 0) keep_interruption();
  return interruption != nullptr;
}

int raise_exception(void* owned) {
  const nb::object raised = nb::steal(static_cast<PyObject*>(owned));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
  return -1;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const bool shared = std::exchange(error_is_shared, false);
  if (interruption != nullptr) {
    raise_exception(std::exchange(interruption, nullptr));
    return;
  }
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a path or a file, in any encoding.
    const nb::object raised = nb::module_::import_("tesseral._errors")
                                  .attr("from_library")(name(error.status()), nb::bytes(error.what()), shared);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

/// MPI, the BLAS and OpenMP are about to be torn down, so no daemon thread may still be inside them.
void end_running_calls() {
  is_exiting = true;
  while (running_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

WithoutGil::WithoutGil() : outer_(released_state) {
  ++running_calls;
  released_state = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  --running_calls;
  retake_gil(std::exchange(released_state, outer_));
  // A destructor, or a request that keeps its failure for wait(), throws nothing for translate() to replace.
  if (interruption != nullptr && std::uncaught_exceptions() == 0)
    Py_AddPendingCall(raise_exception, std::exchange(interruption, nullptr));
}

// The thread may sleep for good in Python, so the interpreter's exit must not wait for it meanwhile.
BackInPython::BackInPython() : released_(std::exchange(released_state, nullptr)) {
  if (released_ == nullptr) return;
  --running_calls;
  retake_gil(released_);
}

BackInPython::~BackInPython() {
  if (released_ == nullptr) return;
  ++running_calls;
  released_state = PyEval_SaveThread();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it needs the GIL, which the object holds.
nb::object BackInPython::call(nb::handle object, const char* method, const nb::tuple& arguments) const {
  const nb::object function = object.attr(method);
  PyObject* result = nullptr;
  sleeping_if_ended([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result != nullptr) return nb::steal(result);
  if (PyErr_ExceptionMatches(PyExc_ConnectionError) != 0) {
    const nb::python_error raised;
    throw Error(Status::communication, nb::str(raised.value()).c_str());
  }
  keep_interruption();
  throw Error(Status::communication, "the wait for another rank was interrupted");
}

InLibrary::~InLibrary() { error_is_shared = std::uncaught_exceptions() > 0; }

void attach_to_interpreter() {
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::register_exception_translator(translate);
  detail::set_interrupt_check(ends_the_wait);
  Py_AtExit(end_running_calls);
  pthread_atfork(nullptr, nullptr, [] {
    running_calls = 0;
    main_thread = PyThread_get_thread_ident();
  });
}

// Python calls the functions of Py_AtExit from the last to the first.
void end_calls_before_mpi() { [[maybe_unused]] static const int registered = Py_AtExit(end_running_calls); }

}  // namespace tesseral::python
