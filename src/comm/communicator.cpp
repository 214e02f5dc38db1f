#include "comm/communicator.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <thread>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "base/waiting.hpp"
#include "comm/agreement.hpp"
#include "tesseral/detail/bindings.hpp"
#include "tesseral/info.hpp"

namespace tesseral {
namespace {

bool mpi_is_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

void require_running_mpi() {
  if (!mpi_is_running())
    fail(Status::invalid_argument, "from_mpi: MPI is not running; call it between MPI_Init and MPI_Finalize");
}

}  // namespace

MPI_Comm detail::communicator_from_fortran(int handle) {
  require_running_mpi();
  MPI_Comm communicator = MPI_Comm_f2c(handle);
  if (communicator == MPI_Comm{})
    fail(Status::invalid_argument, "from_mpi: ", handle, " is not the Fortran handle of a communicator");
  return communicator;
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> description{};
  int length = 0;
  MPI_Get_library_version(description.data(), &length);
  return description.data();
}

Communicator::Communicator(double timeout)
    : timeout_(timeout),
      fork_generation_(fork_generation()),
      maxima_(std::make_shared<std::array<std::uint64_t, 4>>()) {}

void Communicator::adopt(MPI_Comm owned) {
  handle_ = owned;
  MPI_Comm_set_errhandler(owned, MPI_ERRORS_RETURN);
  MPI_Comm_rank(owned, &rank_);
  MPI_Comm_size(owned, &size_);
}

Communicator::~Communicator() {
  const bool is_usable = retired_by_ == Status::ok && fork_generation_ == fork_generation() && mpi_is_running();
  if (handle_ != MPI_COMM_NULL && is_usable) MPI_Comm_free(&handle_);
}

std::shared_ptr<Communicator> Communicator::duplicate(MPI_Comm source, double timeout) {
  require_running_mpi();
  int is_inter = 0;
  if (source != MPI_COMM_NULL) MPI_Comm_test_inter(source, &is_inter);
  if (source == MPI_COMM_NULL || is_inter != 0) {
    fail(Status::invalid_argument, "from_mpi: communicator is ",
         is_inter != 0 ? "an intercommunicator" : "MPI_COMM_NULL",
         "; it must be an intracommunicator that holds this rank");
  }
  auto made = std::make_shared<Communicator>(timeout);
  const auto copy = std::make_shared<MPI_Comm>(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  made->check(MPI_Comm_idup(source, copy.get(), &request), "MPI_Comm_idup");
  made->wait({&request, 1}, copy);
  made->adopt(*copy);
  return made;
}

void Communicator::check_usable() const {
  if (retired_by_ != Status::ok) fail(retired_by_, "the group was retired by an earlier failure (", retired_by_, ")");
  if (fork_generation_ != fork_generation())
    fail(Status::communication, "the group belongs to the parent of this forked process; a child can only work alone");
  if (is_asking_host_)
    fail(Status::communication, "a signal handler used the group while another call on it was waiting for a rank");
}

MPI_Comm Communicator::handle() const {
  check_usable();
  if (!mpi_is_running()) fail(Status::communication, "the group was used after MPI_Finalize");
  return handle_;
}

void Communicator::retire(Status cause, const std::shared_ptr<void>& memory) noexcept {
  if (retired_by_ == Status::ok) retired_by_ = cause;
  // A reference that is never destroyed, made without allocating.
  alignas(std::shared_ptr<void>) std::array<std::byte, sizeof(std::shared_ptr<void>)> forgotten{};
  new (forgotten.data()) std::shared_ptr<void>(memory);
}

void Communicator::check(int code, const char* call, const std::shared_ptr<void>& memory) {
  if (code == MPI_SUCCESS) return;
  retire(Status::communication, memory);
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(code, cause.data(), &length);
  fail(Status::communication, call, " failed: ", cause.data());
}

void Communicator::wait(std::span<MPI_Request> requests, const std::shared_ptr<void>& memory) {
  // Past this, the rank that is awaited may need this core.
  constexpr double spin_seconds = 2e-5;
  Waiting clock;
  while (true) {
    int done = 0;
    check(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall",
          memory);
    if (done != 0) return;
    const double waited = clock.seconds();
    if (waited > timeout_) {
      retire(Status::timeout, memory);
      fail(Status::timeout, "another rank did not arrive within the timeout of ", timeout_,
           " s; the group is retired, and the program should abort");
    }
    is_asking_host_ = true;
    const bool is_interrupted = clock.is_interrupted();
    is_asking_host_ = false;
    if (is_interrupted) {
      retire(Status::communication, memory);
      fail(Status::communication, "the wait for another rank was interrupted; the group is retired");
    }
    if (waited > spin_seconds) std::this_thread::yield();
  }
}

void Communicator::maximize(std::span<std::uint64_t> values) {
  MPI_Comm comm = handle();
  // Always four, so that ranks in different calls still post matching reductions.
  maxima_->fill(0);
  std::ranges::copy(values, maxima_->begin());
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallreduce(MPI_IN_PLACE, maxima_->data(), static_cast<int>(maxima_->size()), MPI_UINT64_T, MPI_MAX, comm,
                       &request),
        "MPI_Iallreduce");
  wait({&request, 1}, maxima_);
  std::copy_n(maxima_->begin(), values.size(), values.begin());
}

void Communicator::reduce(const std::shared_ptr<std::vector<std::uint64_t>>& words, Index count, bool sums) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallreduce(MPI_IN_PLACE, words->data(), static_cast<int>(count), MPI_UINT64_T, sums ? MPI_SUM : MPI_MAX,
                       handle(), &request),
        "MPI_Iallreduce");
  wait({&request, 1}, words);
}

std::vector<std::string> Communicator::gather_all(std::string_view own, const char* call) {
  std::uint64_t longest = own.size();
  maximize({&longest, 1});
  // Each record is the text, an end mark, and zeros.
  const std::size_t record = longest + 1;
  std::shared_ptr<std::string> records;
  std::vector<std::string> texts;
  agree(call != nullptr ? this : nullptr, call != nullptr ? call : "reporting a failure", [&](Terms&) {
    records = std::make_shared<std::string>(record * size_, '\0');
    texts.assign(size_, std::string(record, '\0'));
  });
  (*records)[record * rank_ + own.copy(records->data() + record * rank_, own.size())] = '.';
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, records->data(), static_cast<int>(record), MPI_BYTE,
                       handle(), &request),
        "MPI_Iallgather");
  wait({&request, 1}, records);
  for (int rank = 0; rank < size_; ++rank) {
    records->copy(texts[rank].data(), record, record * rank);
    texts[rank].resize(texts[rank].rfind('.'));
  }
  return texts;
}

Shape Communicator::pass_on(const Shape& shape, int to, int from) {
  // Data has tag 0.
  constexpr int tag = 1;
  MPI_Comm comm = handle();
  auto& [sent, received] = *shapes_;
  sent = shape;
  std::array<MPI_Request, 2> requests{};
  check(MPI_Irecv(&received, sizeof(Shape), MPI_BYTE, from, tag, comm, &requests[0]), "MPI_Irecv");
  check(MPI_Isend(&sent, sizeof(Shape), MPI_BYTE, to, tag, comm, &requests[1]), "MPI_Isend", shapes_);
  wait(requests, shapes_);
  return received;
}

std::shared_ptr<Communicator> Communicator::make_part() {
  std::shared_ptr<Communicator> part;
  agree(this, "split", [&](Terms&) { part = std::make_shared<Communicator>(timeout_); });
  return part;
}

std::shared_ptr<Communicator> Communicator::split(int color, int key) {
  std::shared_ptr<Communicator> part = make_part();
  MPI_Comm made = MPI_COMM_NULL;
  check(MPI_Comm_split(handle(), color, key, &made), "MPI_Comm_split");
  part->adopt(made);
  return part;
}

std::shared_ptr<Communicator> Communicator::split_by_node() {
  std::shared_ptr<Communicator> part = make_part();
  MPI_Comm made = MPI_COMM_NULL;
  check(MPI_Comm_split_type(handle(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &made), "MPI_Comm_split_type");
  part->adopt(made);
  return part;
}

}  // namespace tesseral
