#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include "c/settings.hpp"
#include "in_library.hpp"
#include "tesseral/host_communicator.hpp"

// tesseral._native has the C++ API with as few changes as Python needs. The package gives it its public form.

namespace tesseral::python {

namespace nb = nanobind;
using bindings::parse_choice;
using bindings::Settings;

/// A view that keeps its array alive.
struct Array {
  View view;
  nb::ndarray<nb::ro> owner{};
};

using Stream = std::uintptr_t;
using Extents = std::vector<Index>;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline Execution on(Stream stream, bool tf32 = false) { return {reinterpret_cast<void*>(stream), nullptr, tf32}; }
inline Extents extents(const Shape& shape) { return {shape.begin(), shape.end()}; }
inline std::tuple<Extents, Extents, Extents> extents(const Block& block) {
  return {extents(block.offset), extents(block.count), extents(block.stored)};
}

/// The communicator whose calls go to an object with the same methods, such as _gloo.py has. It needs the GIL.
std::shared_ptr<HostCommunicator> host_communicator(const nb::object& link);

void bind_arrays(nb::module_& module);
void bind_groups(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_collectives(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_convolutions(nb::module_& module);
void bind_xla(nb::module_& module);

}  // namespace tesseral::python
