#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "backend/degree_kernels.hpp"
#include "backend/logits.hpp"
#include "backend/transform_stages.hpp"
#include "backend/transport.hpp"
#include "tesseral/detail/stream_mark.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

using Memory = std::shared_ptr<std::byte>;

struct NcclSetup {
  std::string key;  ///< Rank 0's new_nccl_key().
  int rank = 0;
  int size = 1;
  double timeout = 0;
  /// Called while waiting for NCCL. Another rank may first need one of the host program's own pending messages.
  std::function<void()> keep_host_moving{};
};

/// What it takes to move a GPU's memory between ranks.
class DeviceLinks {
 public:
  /// Equal on ranks that share a GPU, however each numbers it.
  virtual std::string device_identity() const = 0;
  virtual Memory allocate_pinned(Index bytes) = 0;
  /// Whether an address is in this GPU's memory, or in managed memory.
  virtual bool holds(const void* address) const = 0;
  /// One that does not wait for the default stream.
  virtual std::shared_ptr<void> make_stream() = 0;
  /// Between the device and pinned memory, either way.
  virtual void copy_bytes(const std::byte* source, std::byte* target, Index bytes, Stream stream) = 0;
  /// Runs `work` while this GPU is the thread's current one.
  virtual void on_device(const std::function<void()>& work) = 0;
  /// Null while a graph captures the stream.
  virtual std::shared_ptr<detail::StreamMark> mark(Stream stream) = 0;

  /// Why NCCL cannot be used on this rank, or nothing.
  virtual std::string nccl_obstacle() = 0;
  virtual std::string new_nccl_key() = 0;
  /// Collective. Throws Error(unavailable) if NCCL refuses.
  virtual std::shared_ptr<Transport> open_nccl(const NcclSetup& setup) = 0;

 protected:
  ~DeviceLinks() = default;
};

struct GemmOptions {
  bool accumulates = false;
  bool allow_tf32 = false;
};

enum class NarrowProducts {
  none,         ///< It takes only f32.
  wide_result,  ///< It takes narrow factors, and gives f32.
  any_result,   ///< It can round the result too.
};

/// What the pipelines need from a device. Views have been checked and lie on that device. Work is ordered on `stream`.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// Null for the CPU, whose memory MPI reads as it is.
  virtual DeviceLinks* links() { return nullptr; }
  /// Uninitialized, aligned to 64 bytes at least. The memory may outlive the back end.
  virtual Memory allocate(Index bytes) = 0;
  /// Refuses a view that does not lie on this device.
  virtual void check_location(const char* argument, const ConstView& view) const = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Whether a graph is recording the stream's work, to replay it at any later time.
  virtual bool is_capturing(Stream /*stream*/) const { return false; }

  /// One of the two views may be on the host. It is then only free to use after synchronize().
  virtual void copy(const ConstView& source, const View& target, Stream stream) = 0;
  /// Between a narrow float and f32, either way.
  virtual void convert(const ConstView& source, const View& target, Stream stream) = 0;
  virtual void zero(const View& target, Stream stream) = 0;
  /// target += source.
  virtual void add(const ConstView& source, const View& target, Stream stream) = 0;
  /// Adds the rows in the accumulation type, from the row `first` on and around. Each is without gaps, like `total`,
  /// which may be one of them.
  virtual void sum_rows(const ConstView& rows, Index first, const View& total, Stream stream) = 0;
  virtual void scale(const View& target, Index factor, Stream stream) = 0;

  /// What gemm() does with narrow floats, for a result that lies like `c`.
  virtual NarrowProducts narrow_products(const ConstView& c, DType dtype) const = 0;
  /// Allocates what the next four need.
  virtual void prepare_layers() {}
  /// c = or += a b. All three have a matrix_form(), and sides from 1 to 2^30. The sums are in the accumulation type of
  /// a and b, and c has that type or theirs.
  virtual void gemm(const ConstView& a, const ConstView& b, const View& c, const GemmOptions& options,
                    Stream stream) = 0;
  /// Complex matrices are aligned to their whole elements. The products have as many groups, and the same options.
  virtual void multiply_batches(std::span<const BatchedProduct> products, Stream stream) = 0;
  // `terms` and `summaries` are on the device, one for each sample of the batch. Of the terms, a summary needs the
  // target.
  virtual void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries,
                                Stream stream) = 0;
  virtual void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients,
                               Stream stream) = 0;

  virtual void scale_degrees(const DegreeScaling& job, Stream stream) = 0;
  virtual void sum_products(const DegreeProducts& job, Stream stream) = 0;

  // Only the CPU has these two.
  virtual void sum_order_squares(const OrderSquares& /*job*/) { fail(Status::internal, "only the CPU sums orders"); }
  /// Calls `work(index)`, which must not throw, for each index below `count`, on the back end's threads.
  virtual void share_on_host(Index /*count*/, const std::function<void(Index)>& /*work*/) {
    fail(Status::internal, "only the CPU shares work on the host");
  }

  virtual BufferPolicy buffer_policy() const = 0;
  /// The plan's arguments outlive the stages.
  virtual std::unique_ptr<TransformStages> plan_transform(const TransformPlan& plan) = 0;
};

struct BackendOptions {
  Device device;
  int threads = 1;
  std::string instruction_set;
  int node_rank = -1;  ///< Picks the GPU when the device has no index. Without it, the current one is taken.
};

std::shared_ptr<Backend> open_backend(const BackendOptions& options);

}  // namespace tesseral
