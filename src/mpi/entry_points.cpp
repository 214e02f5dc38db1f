// The library's functions that take MPI's handles. absent.cpp replaces them in a build without MPI.

#include "base/fail.hpp"
#include "base/float_mode.hpp"
#include "c/call.hpp"
#include "comm/opening.hpp"
#include "mpi/mpi_communicator.hpp"
#include "tesseral/info.hpp"
#include "tesseral/mpi.h"
#include "tesseral/mpi.hpp"

namespace tesseral {
namespace {

[[noreturn]] void fail_from_mpi(MPI_Comm communicator, const Error& error) {
  fail_together(duplicate_communicator(communicator, opening_timeout({})).get(), "from_mpi", error);
}

/// MPI_Comm_f2c, with an Error where that would abort.
MPI_Comm communicator_from_fortran(int handle) {
  require_running_mpi();
  MPI_Comm communicator = MPI_Comm_f2c(handle);
  if (communicator == MPI_Comm{})
    fail(Status::invalid_argument, "from_mpi: ", handle, " is not the Fortran handle of a communicator");
  return communicator;
}

}  // namespace

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> description{};
  int length = 0;
  MPI_Get_library_version(description.data(), &length);
  return description.data();
}

Group from_mpi(MPI_Comm communicator, const GroupOptions& options) {
  const DefaultFloatMode mode;
  return open_group("from_mpi", duplicate_communicator(communicator, opening_timeout(options)), options);
}

Group detail::from_mpi_handle(int handle, const GroupOptions& options) {
  return from_mpi(communicator_from_fortran(handle), options);
}

void detail::fail_from_mpi_handle(int handle, const Error& error) {
  fail_from_mpi(communicator_from_fortran(handle), error);
}

}  // namespace tesseral

tesseral_status tesseral_group_from_mpi(MPI_Comm communicator, const tesseral_options* options,
                                        tesseral_group** group) {
  using namespace tesseral;
  return bindings::opening_group(
      options, group, [&](const GroupOptions& read) { return from_mpi(communicator, read); },
      [&](const Error& error) { fail_from_mpi(communicator, error); });
}
