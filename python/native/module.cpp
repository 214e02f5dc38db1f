#include "module.hpp"

#include <exception>
#include <utility>

namespace tesseral::python {
namespace {

thread_local bool error_is_shared = false;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const bool shared = std::exchange(error_is_shared, false);
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a path or a file, in any encoding.
    const nb::object raised = nb::module_::import_("tesseral._errors")
                                  .attr("from_library")(name(error.status()), nb::bytes(error.what()), shared);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

InLibrary::~InLibrary() { error_is_shared = std::uncaught_exceptions() > 0; }

}  // namespace tesseral::python

NB_MODULE(_native, module) {
  using namespace tesseral::python;
  // Objects may outlive the interpreter's last collection, as when a traceback holds them.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", tesseral::version);
  module.def("mpi_version", tesseral::mpi_version);
  module.def("instruction_sets", tesseral::instruction_sets);
  bind_arrays(module);
  bind_groups(module);
  bind_transforms(module);
  bind_collectives(module);
  bind_layers(module);
}
