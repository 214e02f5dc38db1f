#include <nanobind/stl/shared_ptr.h>

#include "module.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral::python {
namespace {

using namespace detail;

Error error_of(const std::string& status, const std::string& message) {
  return {parse_choice<Status>("status", status), message};
}

void bind_mesh(nb::module_& module) {
  using Axes = std::vector<std::pair<std::string, int>>;
  module.def("share_openmp_threads", detail::share_openmp_threads);
  nb::class_<Mesh>(module, "Mesh")
      .def_static(
          "create",
          [](const Group& group, const Axes& given) {
            std::vector<Axis> axes;
            for (const auto& [axis, size] : given) axes.push_back({axis, size});
            return Mesh(group, axes);
          },
          in_library)
      .def_static(
          "from_ranks",
          [](const Group& group, const std::vector<std::pair<std::string, std::vector<int>>>& given) {
            std::vector<AxisRanks> axes;
            axes.reserve(given.size());
            for (const auto& [axis, ranks] : given) axes.push_back({axis, ranks});
            return Mesh::from_ranks(group, axes);
          },
          in_library)
      .def("axes",
           [](const Mesh& mesh) {
             Axes axes;
             for (const Axis& axis : mesh.axes()) axes.emplace_back(axis.name, axis.size);
             return axes;
           })
      .def("coordinate", [](const Mesh& mesh, const std::string& axis) { return mesh.coordinate(axis); })
      .def("coordinates", &Mesh::coordinates)
      .def("group", [](const Mesh& mesh) { return mesh.group(); })
      .def("axis_group", [](const Mesh& mesh, const std::string& axis) { return mesh.group(axis); })
      .def("joint_group", &Mesh::joint_group, in_library)
      .def("submesh", &Mesh::submesh, in_library);
}

}  // namespace

void bind_groups(nb::module_& module) {
  nb::enum_<CallKind>(module, "CallKind")
      .value("local", CallKind::local)
      .value("step", CallKind::step)
      .value("setup", CallKind::setup);
  nb::class_<GroupOptions>(module, "GroupOptions")
      .def_static("read", bindings::group_options)
      .def_ro("timeout", &GroupOptions::timeout);

  nb::class_<StreamMark>(module, "StreamMark")
      .def("is_passed", &StreamMark::is_passed)
      .def("precede", [](const StreamMark& mark, Stream stream) { mark.precede(on(stream).stream); });

  nb::class_<Group>(module, "Group")
      .def_static("alone", &Group::self, in_library)
      .def_static("from_mpi",
                  [](int handle, const GroupOptions& options) {
                    end_calls_before_mpi();
                    const InLibrary guard;
                    return from_mpi_handle(handle, options);
                  })
      .def_static(
          "fail_from_mpi",
          [](int handle, const std::string& status, const std::string& message) {
            fail_from_mpi_handle(handle, error_of(status, message));
          },
          in_library)
      .def_static("from_host",
                  [](const nb::object& link, const GroupOptions& options) {
                    const std::shared_ptr<HostCommunicator> host = host_communicator(link);
                    const InLibrary guard;
                    return from_host(host, options);
                  })
      .def_static("fail_from_host",
                  [](const nb::object& link, const std::string& status, const std::string& message) {
                    const std::shared_ptr<HostCommunicator> host = host_communicator(link);
                    const InLibrary guard;
                    fail_from_host(host, error_of(status, message));
                  })
      .def(
          "fail_call",
          [](const Group& group, const std::string& call, const std::string& status, const std::string& message,
             CallKind kind) { fail_call(group, call.c_str(), error_of(status, message), kind); },
          in_library)
      .def_prop_ro("rank", &Group::rank)
      .def_prop_ro("size", &Group::size)
      .def_prop_ro("threads", &Group::threads)
      .def_prop_ro("instruction_set", &Group::instruction_set)
      .def_prop_ro("transport", [](const Group& group) { return name(group.transport()); })
      .def_prop_ro("gpu",
                   [](const Group& group) {
                     return group.device().is_cpu() ? std::nullopt : std::optional(group.device().index());
                   })
      .def("barrier", &Group::barrier, in_library)
      .def("split", &Group::split, in_library)
      .def(
          "synchronize", [](const Group& group, Stream stream) { group.synchronize(on(stream)); },
          nb::call_guard<WithoutGil>())
      .def(
          "mark", [](const Group& group, Stream stream) { return mark_stream(group, on(stream)); },
          nb::sig("def mark(self, stream: int, /) -> StreamMark | None"))
      .def(
          "gather_shapes",
          [](const Group& group, const Array& array) {
            std::vector<Extents> all;
            for (const Shape& shape : gather_shapes(group, array.view.shape())) all.push_back(extents(shape));
            return all;
          },
          in_library);
  bind_mesh(module);
}

}  // namespace tesseral::python
