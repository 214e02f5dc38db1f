#include "mpi/mpi_communicator.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "base/fail.hpp"

namespace tesseral {
namespace {

bool mpi_is_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

/// Whether this thread may call MPI in a function that the host program does not expect to.
bool may_call_mpi_unasked() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return level == MPI_THREAD_MULTIPLE || (is_main != 0 && level != MPI_THREAD_SERIALIZED);
}

std::string describe_failure(int code, const char* call) {
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(code, cause.data(), &length);
  return text(call, " failed: ", cause.data());
}

class MpiBatch final : public Batch {
 public:
  explicit MpiBatch(const MPI_Comm& handle) : handle_(handle) {}

  void reserve(Index messages) override { requests_.reserve(messages); }

  // MPI keeps the messages between two ranks in order, and all ranks start their batches in one order. So one tag
  // serves a channel.
  void start(Channel channel, std::span<const Transfer> sends, std::span<const Transfer> receives) override {
    const int tag = static_cast<int>(channel);
    requests_.clear();
    for (const auto& [peer, data, bytes] : receives)
      check(MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer, tag, handle_, add_request()), "MPI_Irecv");
    for (const auto& [peer, data, bytes] : sends)
      check(MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer, tag, handle_, add_request()), "MPI_Isend");
  }

  /// Makes the batch one request, for a nonblocking collective to fill in.
  MPI_Request* only_request() {
    requests_.clear();
    return add_request();
  }

  bool test(double /*patience*/) override {
    int done = 0;
    check(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall");
    return done != 0;
  }

 private:
  MPI_Request* add_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  static void check(int code, const char* call) {
    if (code != MPI_SUCCESS) throw Error(Status::communication, describe_failure(code, call));
  }

  const MPI_Comm& handle_;
  std::vector<MPI_Request> requests_;
};

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(double timeout) : Communicator(timeout), control_(handle_) { control_.reserve(2); }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override {
    if (handle_ != MPI_COMM_NULL && is_at_rest() && mpi_is_running()) MPI_Comm_free(&handle_);
  }

  void duplicate(MPI_Comm source) {
    const auto copy = std::make_shared<MPI_Comm>(MPI_COMM_NULL);
    check(MPI_Comm_idup(source, copy.get(), control_.only_request()), "MPI_Comm_idup");
    wait(control_, {copy});
    adopt(*copy);
  }

  TransportKind kind() const override { return TransportKind::mpi; }
  bool may_borrow() const override { return true; }
  // Only Open MPI and MPICH can be asked. Open MPI defines its macro as 0 when it has no support.
  bool may_carry_gpu_memory() const override {
#ifdef MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support() != 0;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
    int is_supported = 0;
    return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) == MPI_SUCCESS && is_supported != 0;
#else
    return true;
#endif
  }
  void keep_host_moving() noexcept override {
    if (!is_at_rest() || !mpi_is_running() || !may_call_mpi_unasked()) return;
    // No message has this tag. A probe that found one could return without making progress.
    constexpr int unused_tag = 2;
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, unused_tag, handle_, &found, MPI_STATUS_IGNORE);
  }
  std::unique_ptr<Batch> make_batch() override { return std::make_unique<MpiBatch>(handle_); }

 private:
  void check_running() const override {
    if (!mpi_is_running()) fail(Status::communication, "the group was used after MPI_Finalize");
  }
  Batch& control_batch() override { return control_; }

  void reduce_words(std::span<std::uint64_t> words, Combine how, const MessageMemory& memory) override {
    // MPICH 4.0 compares MPI_UINT64_T as signed. With their top bits flipped, signed words have the unsigned order.
    const bool is_sum = how == Combine::sum;
    const auto flip = [&] {
      for (std::uint64_t& word : words) word ^= is_sum ? 0 : std::uint64_t{1} << 63;
    };
    flip();
    check(
        MPI_Iallreduce(MPI_IN_PLACE, words.data(), static_cast<int>(words.size()), is_sum ? MPI_UINT64_T : MPI_INT64_T,
                       is_sum ? MPI_SUM : MPI_MAX, handle_, control_.only_request()),
        "MPI_Iallreduce");
    wait(control_, memory);
    flip();
  }

  std::shared_ptr<Communicator> make_part() override { return std::make_shared<MpiCommunicator>(timeout()); }

  void join(Communicator& part, std::optional<int> color, int key) override {
    MPI_Comm made = MPI_COMM_NULL;
    if (color) {
      check(MPI_Comm_split(handle_, *color, key, &made), "MPI_Comm_split");
    } else {
      check(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &made), "MPI_Comm_split_type");
    }
    static_cast<MpiCommunicator&>(part).adopt(made);
  }

  void abort_job(Status status) override { MPI_Abort(handle_, static_cast<int>(status)); }

  void adopt(MPI_Comm owned) {
    handle_ = owned;
    MPI_Comm_set_errhandler(owned, MPI_ERRORS_RETURN);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(owned, &rank);
    MPI_Comm_size(owned, &size);
    set_place(rank, size);
  }

  void check(int code, const char* call) {
    if (code != MPI_SUCCESS) give_up(Status::communication, describe_failure(code, call), {});
  }

  MPI_Comm handle_ = MPI_COMM_NULL;
  MpiBatch control_;
};

}  // namespace

void require_running_mpi() {
  if (!mpi_is_running())
    fail(Status::invalid_argument, "from_mpi: MPI is not running; call it between MPI_Init and MPI_Finalize");
}

std::shared_ptr<Communicator> duplicate_communicator(MPI_Comm source, double timeout) {
  require_running_mpi();
  int is_inter = 0;
  if (source != MPI_COMM_NULL) MPI_Comm_test_inter(source, &is_inter);
  if (source == MPI_COMM_NULL || is_inter != 0) {
    fail(Status::invalid_argument, "from_mpi: communicator is ",
         is_inter != 0 ? "an intercommunicator" : "MPI_COMM_NULL",
         "; it must be an intracommunicator that holds this rank");
  }
  auto made = std::make_shared<MpiCommunicator>(timeout);
  made->duplicate(source);
  return made;
}

}  // namespace tesseral
