#include <cstddef>

#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

/// A table of C callbacks as a C++ communicator.
class Callbacks final : public HostCommunicator {
 public:
  explicit Callbacks(const tesseral_host_communicator& table) : table_(table) {}
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() override {
    if (table_.release != nullptr) table_.release(table_.context);
  }

  int rank() const override { return table_.rank; }
  int size() const override { return table_.size; }

  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    static_assert(sizeof(HostMessage) == sizeof(tesseral_host_message) &&
                  offsetof(HostMessage, bytes) == offsetof(tesseral_host_message, bytes));
    const auto in_c = [](std::span<const HostMessage> messages) {
      return reinterpret_cast<const tesseral_host_message*>(messages.data());
    };
    std::int64_t ticket = 0;
    check("start", table_.start(table_.context, tag, std::ssize(sends), in_c(sends), std::ssize(receives),
                                in_c(receives), &ticket));
    return ticket;
  }

  bool test(Index ticket, double patience) override {
    int done = 0;
    check("test", table_.test(table_.context, ticket, patience, &done));
    return done != 0;
  }

 private:
  static void check(const char* callback, int code) {
    if (code != 0) fail(Status::communication, "the host's ", callback, "() returned ", code);
  }

  tesseral_host_communicator table_;
};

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

tesseral_status tesseral_group_from_fortran(int communicator, const tesseral_options* options, tesseral_group** group) {
  return opening_group(
      options, group, [&](const GroupOptions& read) { return detail::from_mpi_handle(communicator, read); },
      [&](const Error& error) { detail::fail_from_mpi_handle(communicator, error); });
}

tesseral_status tesseral_group_from_host(const tesseral_host_communicator* communicator,
                                         const tesseral_options* options, tesseral_group** group) {
  std::shared_ptr<HostCommunicator> host;
  const tesseral_status status = constructing(group, [&] {
    host = std::make_shared<Callbacks>(required("communicator", communicator));
    if (communicator->start == nullptr || communicator->test == nullptr)
      fail(Status::invalid_argument, "the communicator's start or test is null; only release may be");
  });
  if (status != TESSERAL_OK) return status;
  return opening_group(
      options, group, [&](const GroupOptions& read) { return from_host(host, read); },
      [&](const Error& error) { detail::fail_from_host(host, error); });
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

tesseral_status tesseral_mesh_from_ranks(const tesseral_group* group, int axes, const char* const* names,
                                         const int* sizes, const int* const* ranks, tesseral_mesh** mesh) {
  return constructing(mesh, [&] {
    const Group& all = required("group", group).value;
    const Call call("Mesh::from_ranks", all, CallKind::setup);
    auto result = call.result("mesh", mesh);
    const std::vector<AxisRanks> given = call.read([&] {
      std::vector<AxisRanks> read;
      for (std::string& axis : axis_names(axes, names)) {
        const auto line = required_array("an axis's ranks", required_array("ranks", ranks, axes)[read.size()],
                                         required_array("sizes", sizes, axes)[read.size()]);
        read.push_back({std::move(axis), {line.begin(), line.end()}});
      }
      return read;
    });
    result.fill(Mesh::from_ranks(all, given));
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
