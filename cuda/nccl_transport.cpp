#include "nccl_transport.hpp"

#include <cstring>
#include <thread>
#include <utility>

#include "base/fail.hpp"
#include "base/waiting.hpp"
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
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(native(stream), &capture), "cudaStreamIsCapturing");
    ready_.record(native(stream));
    transport_->post(transfers, ready_, done_, capture != cudaStreamCaptureStatusNone);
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

std::shared_ptr<CUstream_st> make_stream(int device) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return {stream, [device](cudaStream_t owned) { release_on(device, [owned] { cudaStreamDestroy(owned); }); }};
}

ncclDataType_t nccl_type(DType real) {
  if (real == DType::i64) return ncclInt64;
  if (real == DType::f16) return ncclFloat16;
  return real == DType::bf16 ? ncclBfloat16 : by_precision(real, ncclFloat32, ncclFloat64);
}

}  // namespace

Event::Event(int device) : device_(device) {
  check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreateWithFlags");
}

Event::~Event() {
  release_on(device_, [this] { cudaEventDestroy(event_); });
}

void Event::record(cudaStream_t stream) const { check(cudaEventRecord(event_, stream), "cudaEventRecord"); }
void Event::make_wait(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, event_, 0), "cudaStreamWaitEvent");
}

bool Event::done() const {
  const cudaError_t status = cudaEventQuery(event_);
  if (status != cudaErrorNotReady) check(status, "cudaEventQuery");
  return status == cudaSuccess;
}

std::string new_nccl_key() {
  const NcclLibrary& nccl = NcclLibrary::get();
  ncclUniqueId id{};
  const ncclResult_t result = nccl.get_unique_id(&id);
  if (result != ncclSuccess) fail(Status::communication, "ncclGetUniqueId failed: ", nccl.error_string(result));
  return {reinterpret_cast<const char*>(&id), sizeof(id)};
}

NcclTransport::NcclTransport(int device, const NcclSetup& setup)
    : device_(device), timeout_(setup.timeout), stream_(make_stream(device)), watched_(device) {
  ncclUniqueId id{};
  setup.key.copy(reinterpret_cast<char*>(&id), sizeof(id));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  check_nccl(nccl_.init_rank(&communicator_, setup.size, id, setup.rank, &config), "ncclCommInitRankConfig");
  wait_until_ready("ncclCommInitRankConfig");
}

// ncclCommDestroy may wait for the other ranks, which can destroy their groups in any order. So this rank's exchanges
// are left to end, and the communicator is aborted.
NcclTransport::~NcclTransport() {
  release_on(device_, [this] {
    const Stopwatch clock;
    while (communicator_ != nullptr && cudaStreamQuery(stream_.get()) == cudaErrorNotReady &&
           clock.seconds() < timeout_)
      std::this_thread::yield();
    if (communicator_ != nullptr) nccl_.abort(communicator_);
  });
}

std::unique_ptr<Exchange> NcclTransport::make_exchange() {
  const DeviceScope scope(device_);
  return std::make_unique<NcclExchange>(shared_from_this(), device_);
}

void NcclTransport::retire(Status status, const std::string& cause) {
  if (communicator_ != nullptr) nccl_.abort(std::exchange(communicator_, nullptr));
  throw Error(failure_.emplace(status, cause + "; the group is retired, and the program should abort"));
}

void NcclTransport::time_out() {
  retire(Status::timeout, text("an NCCL exchange did not end within the timeout of ", timeout_, " s"));
}

void NcclTransport::interrupt() { retire(Status::communication, "the wait for an NCCL exchange was interrupted"); }

void NcclTransport::check_nccl(ncclResult_t result, const char* call) {
  if (result != ncclSuccess && result != ncclInProgress)
    retire(Status::communication, text(call, " failed: ", nccl_.error_string(result)));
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
    std::this_thread::yield();
  }
}

void NcclTransport::check_health() {
  if (failure_) throw Error(*failure_);
  wait_until_ready("an NCCL exchange");
}

void NcclTransport::check_progress() {
  // A failure that has been reported belongs to this group alone.
  if (failure_) return;
  check_health();
  if (watched_since_ && !watched_.done()) {
    if (watched_since_->seconds() > timeout_) time_out();
    return;
  }
  watched_since_.reset();
  if (!std::exchange(has_unwatched_, false)) return;
  watched_.record(stream_.get());
  watched_since_.emplace();
}

ncclResult_t NcclTransport::post_collective(const NativeCollective& collective) const {
  const auto& [kind, root, dtype, elements, input, output] = collective;
  const Index bytes = elements * size_of(dtype);
  if (kind == NativeCollective::Kind::broadcast)
    return nccl_.broadcast(input, output, bytes, ncclInt8, root, communicator_, stream_.get());
  if (kind == NativeCollective::Kind::all_gather)
    return nccl_.all_gather(input, output, bytes, ncclInt8, communicator_, stream_.get());
  // A complex sum is one of twice as many reals.
  const DType real = real_of(dtype);
  const auto reduce = kind == NativeCollective::Kind::all_reduce ? nccl_.all_reduce : nccl_.reduce_scatter;
  return reduce(input, output, bytes / size_of(real), nccl_type(real), ncclSum, communicator_, stream_.get());
}

void NcclTransport::post(const Transfers& transfers, const Event& ready, const Event& done, bool capturing) {
  check_health();
  ready.make_wait(stream_.get());
  check_nccl(nccl_.group_start(), "ncclGroupStart");
  // The group is closed even after a failure, since it belongs to the thread and the host program may use NCCL too.
  ncclResult_t first_failure = ncclSuccess;
  const auto note = [&](ncclResult_t result) {
    first_failure = first_failure == ncclSuccess && result != ncclInProgress ? result : first_failure;
  };
  for (const Transfer& send : transfers.sends)
    note(nccl_.send(send.data, send.bytes, ncclInt8, send.peer, communicator_, stream_.get()));
  for (const Transfer& receive : transfers.receives)
    note(nccl_.receive(receive.data, receive.bytes, ncclInt8, receive.peer, communicator_, stream_.get()));
  if (transfers.collective) note(post_collective(*transfers.collective));
  note(nccl_.group_end());
  check_nccl(first_failure, "an NCCL exchange");
  // Until then, the kernels may not be on the stream.
  wait_until_ready("ncclGroupEnd");
  done.record(stream_.get());
  if (capturing) return;
  has_unwatched_ = true;
  check_progress();
}

}  // namespace tesseral::cuda
