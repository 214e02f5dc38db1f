#include "../xla/handlers.hpp"
#include "module.hpp"

namespace tesseral::python {

void bind_xla(nb::module_& module) {
  module.def(
      "xla_handler",
      [](bool is_for_gpu) {
        return nb::capsule(reinterpret_cast<void*>(is_for_gpu ? xla::run_on_gpu : xla::run_on_cpu));
      },
      nb::sig("def xla_handler(is_for_gpu: bool, /) -> object"));
  module.def(
      "add_xla_recipe",
      [](const std::string& plan, const Grid& grid, const bindings::TransformSettings& settings, bool has_winds,
         bool is_transposed) {
        const auto [on_grid, spectra] =
            xla::add_recipe(plan, {grid, settings.spectrum, settings.options, has_winds, is_transposed});
        return std::pair(extents(on_grid), extents(spectra));
      },
      in_library);
  module.def("xla_workspace_bytes", xla::workspace_bytes, in_library);
}

}  // namespace tesseral::python
