#include "nccl/nccl_transport.hpp"

#include <cstring>
#include <thread>
#include <utility>

#include "base/fail.hpp"
#include "base/waiting.hpp"
#include "nccl/nccl_closing.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

class NcclExchange final : public Exchange {
 public:
  NcclExchange(std::shared_ptr<NcclTransport> transport, int device)
      : transport_(std::move(transport)), device_(device), ready_(device), done_(device) {}

  void reserve(Index /*messages*/, Index /*bytes*/) override {}

  // Aborting the communicator stops its kernels, so the memory needs no keeping.
  void start(const Transfers& transfers, const std::shared_ptr<void>& /*memory*/, Stream stream) override {
    const DeviceScope scope(device_);
    ready_.record(native(stream));
    transport_->post(transfers, ready_, done_, is_capturing(stream));
  }

  void finish(Stream stream) override {
    const DeviceScope scope(device_);
    done_.make_wait(native(stream));
  }

 private:
  std::shared_ptr<NcclTransport> transport_;
  int device_;
  Event ready_;
  Event done_;
};

ncclDataType_t nccl_type(DType real) {
  if (real == DType::i64) return ncclInt64;
  if (real == DType::f16) return ncclFloat16;
  return real == DType::bf16 ? ncclBfloat16 : by_precision(real, ncclFloat32, ncclFloat64);
}

}  // namespace

std::string new_nccl_key() {
  const NcclLibrary& nccl = NcclLibrary::get();
  ncclUniqueId id{};
  const ncclResult_t result = nccl.get_unique_id(&id);
  if (result != ncclSuccess) fail(Status::unavailable, "ncclGetUniqueId failed: ", nccl.describe(result));
  return {reinterpret_cast<const char*>(&id), sizeof(id)};
}

NcclTransport::NcclTransport(std::shared_ptr<NcclStream> shared, const NcclSetup& setup)
    : shared_(std::move(shared)),
      timeout_(setup.timeout),
      keep_host_moving_(setup.keep_host_moving),
      latest_(shared_->device()),
      watched_(shared_->device()) {
  ncclUniqueId id{};
  setup.key.copy(reinterpret_cast<char*>(&id), sizeof(id));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = nccl_.needs_blocking() ? 1 : 0;
  check_nccl(nccl_.init_rank(&communicator_, setup.size, id, setup.rank, &config), "ncclCommInitRankConfig");
  wait_until_ready("ncclCommInitRankConfig");
  is_open_ = true;
}

NcclTransport::~NcclTransport() {
  if (communicator_ != nullptr) release_on(shared_->device(), [this] { close(); });
}

void NcclTransport::close() noexcept {
  is_open_ = false;
  try {
    while (!latest_.is_done()) {
      check_progress();
      keep_host_moving();
      std::this_thread::yield();
    }
  } catch (const std::exception&) {
    // Nobody is left to tell. An exchange that failed or timed out has aborted the communicator already.
    if (communicator_ != nullptr) abort_communicator(std::exchange(communicator_, nullptr), shared_->device());
  }
  if (communicator_ != nullptr) close_communicator(communicator_, shared_->device(), was_captured_ ? 0 : timeout_);
  await_closings();
}

std::unique_ptr<Exchange> NcclTransport::make_exchange() {
  const DeviceScope scope(shared_->device());
  return std::make_unique<NcclExchange>(shared_from_this(), shared_->device());
}

bool NcclTransport::may_be_busy() const { return communicator_ != nullptr && (was_captured_ || !latest_.is_done()); }

void NcclTransport::abandon(Status status, const std::string& cause) {
  if (communicator_ != nullptr) abort_communicator(std::exchange(communicator_, nullptr), shared_->device());
  failure_.emplace(status, cause + "; the group is retired, and the program should abort");
}

void NcclTransport::retire(Status status, const std::string& cause) {
  abandon(status, cause);
  // An abort can wait for the kernels of other communicators, and theirs wait behind this one's on the stream.
  if (is_open_) shared_->abandon_busy(status, cause);
  await_closings();
  // The ranks of a group that is not open yet are still in step, and can take another transport.
  throw is_open_ ? Error(failure_.value()) : Error(status, cause);
}

void NcclTransport::time_out() {
  retire(Status::timeout, text("an NCCL exchange did not end within the timeout of ", timeout_, " s"));
}

void NcclTransport::interrupt() { retire(Status::communication, "the wait for an NCCL exchange was interrupted"); }

void NcclTransport::check_nccl(ncclResult_t result, const char* call) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  retire(is_open_ ? Status::communication : Status::unavailable, text(call, " failed: ", nccl_.describe(result)));
}

void NcclTransport::wait_until_ready(const char* call) {
  Waiting clock;
  while (true) {
    ncclResult_t state = ncclSuccess;
    check_nccl(nccl_.get_async_error(communicator_, &state), "ncclCommGetAsyncError");
    check_nccl(state, call);
    if (state == ncclSuccess) return;
    if (clock.seconds() > timeout_) time_out();
    if (clock.is_interrupted()) interrupt();
    keep_host_moving();
    std::this_thread::yield();
  }
}

void NcclTransport::check_health() {
  if (failure_) throw Error(*failure_);
  const DeviceScope scope(shared_->device());
  wait_until_ready("an NCCL exchange");
}

void NcclTransport::check_progress(double waited) {
  // A failure that has been reported belongs to this group alone.
  if (failure_) return;
  check_health();
  // A graph's replays pass no event of this class, so the wait itself must have the deadline.
  if (was_captured_ && waited > timeout_) time_out();
  if (watched_since_ && !watched_.is_done()) {
    if (watched_since_->seconds() > timeout_) time_out();
    return;
  }
  watched_since_.reset();
  if (!std::exchange(has_unwatched_, false)) return;
  watched_.record(shared_->stream());
  watched_since_.emplace();
}

ncclResult_t NcclTransport::post_collective(const NativeCollective& collective) const {
  const auto& [kind, root, dtype, elements, input, output] = collective;
  const Index bytes = elements * size_of(dtype);
  if (kind == NativeCollective::Kind::broadcast)
    return nccl_.broadcast(input, output, bytes, ncclInt8, root, communicator_, shared_->stream());
  if (kind == NativeCollective::Kind::all_gather)
    return nccl_.all_gather(input, output, bytes, ncclInt8, communicator_, shared_->stream());
  // A complex sum is one of twice as many reals.
  const DType real = real_of(dtype);
  const auto reduce = kind == NativeCollective::Kind::all_reduce ? nccl_.all_reduce : nccl_.reduce_scatter;
  return reduce(input, output, bytes / size_of(real), nccl_type(real), ncclSum, communicator_, shared_->stream());
}

void NcclTransport::post(const Transfers& transfers, const Event& ready, const Event& done, bool capturing) {
  check_health();
  ready.make_wait(shared_->stream());
  check_nccl(nccl_.group_start(), "ncclGroupStart");
  // The group is closed even after a failure, since it belongs to the thread and the host program may use NCCL too.
  ncclResult_t first_failure = ncclSuccess;
  const auto note = [&](ncclResult_t result) {
    first_failure = first_failure == ncclSuccess && result != ncclInProgress ? result : first_failure;
  };
  for (const Transfer& send : transfers.sends)
    note(nccl_.send(send.data, send.bytes, ncclInt8, send.peer, communicator_, shared_->stream()));
  for (const Transfer& receive : transfers.receives)
    note(nccl_.receive(receive.data, receive.bytes, ncclInt8, receive.peer, communicator_, shared_->stream()));
  if (transfers.collective) note(post_collective(*transfers.collective));
  note(nccl_.group_end());
  check_nccl(first_failure, "an NCCL exchange");
  // Until then, the kernels may not be on the stream.
  wait_until_ready("ncclGroupEnd");
  done.record(shared_->stream());
  was_captured_ = was_captured_ || capturing;
  if (capturing) return;
  latest_.record(shared_->stream());
  has_unwatched_ = true;
  check_progress();
}

}  // namespace tesseral::cuda
