#include <optional>

#include "c/call.hpp"
#include "tesseral/mpi.h"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

void open_group(MPI_Comm communicator, const tesseral_options* options, tesseral_group** group) {
  GroupOptions read;
  std::optional<NewHandle<tesseral_group>> result;
  try {
    result.emplace("group", group);
    read = group_options(settings_of(options));
  } catch (const std::exception&) {
    detail::fail_from_mpi(communicator, current_error());
  }
  result->fill(from_mpi(communicator, read));
}

std::vector<std::string> axis_names(int axes, const char* const* names) {
  std::vector<std::string> all;
  for (const char* axis : required_array("names", names, axes)) all.emplace_back(&required("an axis's name", axis));
  return all;
}

}  // namespace

tesseral_status tesseral_group_self(const tesseral_options* options, tesseral_group** group) {
  return constructing(group, [&] {
    tesseral_group*& result = required("group", group);
    result = new tesseral_group{Group::self(group_options(settings_of(options)))};
  });
}

tesseral_status tesseral_group_from_mpi(MPI_Comm communicator, const tesseral_options* options,
                                        tesseral_group** group) {
  return constructing(group, [&] { open_group(communicator, options, group); });
}

tesseral_status tesseral_group_from_fortran(int communicator, const tesseral_options* options, tesseral_group** group) {
  return constructing(group, [&] { open_group(detail::communicator_from_fortran(communicator), options, group); });
}

tesseral_status tesseral_group_split(const tesseral_group* group, int color, int key, tesseral_group** part) {
  return constructing(part, [&] {
    const Group& all = required("group", group).value;
    auto result = Call("split", all, CallKind::setup).result("part", part);
    result.fill(all.split(color, key));
  });
}

void tesseral_group_destroy(tesseral_group* group) { delete group; }

tesseral_status tesseral_group_query(const tesseral_group* group, int* rank, int* size, tesseral_device_kind* device) {
  return guarded([&] {
    const Group& asked = required("group", group).value;
    give(rank, asked.rank());
    give(size, asked.size());
    give(device, asked.device().kind());
  });
}

tesseral_status tesseral_group_barrier(const tesseral_group* group) {
  return guarded([&] { required("group", group).value.barrier(); });
}

tesseral_status tesseral_group_synchronize(const tesseral_group* group, void* stream) {
  return guarded([&] { required("group", group).value.synchronize({stream}); });
}

tesseral_status tesseral_mesh_create(const tesseral_group* group, int axes, const char* const* names, const int* sizes,
                                     tesseral_mesh** mesh) {
  return constructing(mesh, [&] {
    const Group& all = required("group", group).value;
    const Call call("Mesh", all, CallKind::setup);
    auto result = call.result("mesh", mesh);
    const std::vector<Axis> given = call.read([&] {
      std::vector<Axis> read;
      for (std::string& axis : axis_names(axes, names))
        read.push_back({std::move(axis), required_array("sizes", sizes, axes)[read.size()]});
      return read;
    });
    result.fill(Mesh(all, given));
  });
}

tesseral_status tesseral_mesh_submesh(const tesseral_mesh* mesh, int axes, const char* const* names,
                                      tesseral_mesh** submesh) {
  return constructing(submesh, [&] {
    const Mesh& all = required("mesh", mesh).value;
    const Call call("submesh", all.group(), CallKind::setup);
    auto result = call.result("submesh", submesh);
    result.fill(all.submesh(call.read([&] { return axis_names(axes, names); })));
  });
}

void tesseral_mesh_destroy(tesseral_mesh* mesh) { delete mesh; }

tesseral_status tesseral_mesh_query(const tesseral_mesh* mesh, const char* axis, int* coordinate, int* size) {
  return guarded([&] {
    const Mesh& asked = required("mesh", mesh).value;
    give(coordinate, asked.coordinate(&required("axis", axis)));
    give(size, asked.size(axis));
  });
}

tesseral_status tesseral_mesh_group(const tesseral_mesh* mesh, const char* axis, tesseral_group** group) {
  return constructing(group, [&] {
    const Mesh& asked = required("mesh", mesh).value;
    tesseral_group*& result = required("group", group);
    result = new tesseral_group{axis != nullptr ? asked.group(axis) : asked.group()};
  });
}
