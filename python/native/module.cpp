#include "module.hpp"

NB_MODULE(_native, module) {
  using namespace tesseral::python;
  // Objects may outlive the interpreter's last collection, as when a traceback holds them.
  nb::set_leak_warnings(false);
  attach_to_interpreter();
  module.def("version", tesseral::version);
  module.def("mpi_version", tesseral::mpi_version);
  module.def("instruction_sets", tesseral::instruction_sets, "The CPU kernels that can run here, best first.");
  bind_arrays(module);
  bind_groups(module);
  bind_transforms(module);
  bind_collectives(module);
  bind_layers(module);
  bind_convolutions(module);
  bind_xla(module);
}
