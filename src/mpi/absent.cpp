// What a build without MPI has in place of entry_points.cpp.

#include "base/fail.hpp"
#include "tesseral/detail/bindings.hpp"
#include "tesseral/info.hpp"

namespace tesseral {
namespace {

[[noreturn]] void refuse() {
  fail(Status::unavailable, "this Tesseral was built without MPI (-Dmpi=none); build it with MPI, or give it a ",
       "host's communicator or a torch.distributed group");
}

}  // namespace

std::string mpi_version() { return {}; }
Group detail::from_mpi_handle(int /*handle*/, const GroupOptions& /*options*/) { refuse(); }
void detail::fail_from_mpi_handle(int /*handle*/, const Error& /*error*/) { refuse(); }

}  // namespace tesseral
