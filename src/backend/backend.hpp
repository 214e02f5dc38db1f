#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "backend/logits.hpp"
#include "backend/transform_stages.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

using Memory = std::shared_ptr<std::byte>;

/// What the pipelines need from a device. Views have been checked and lie on that device. Work is ordered on `stream`.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// Uninitialized, aligned to 64 bytes at least. The memory may outlive the back end.
  virtual Memory allocate(Index bytes) = 0;
  /// Refuses a view that does not lie on this device.
  virtual void check_location(const char* argument, const ConstView& view) const = 0;
  virtual void synchronize(Stream stream) = 0;

  /// One of the two views may be on the host. It is then only free to use after synchronize().
  virtual void copy(const ConstView& source, const View& target, Stream stream) = 0;
  virtual void zero(const View& target, Stream stream) = 0;
  /// target += source.
  virtual void add(const ConstView& source, const View& target, Stream stream) = 0;
  virtual void scale(const View& target, Index factor, Stream stream) = 0;

  /// c = or += a b. All three have a matrix_form(), and sides from 1 to 2^30.
  virtual void gemm(const ConstView& a, const ConstView& b, const View& c, bool accumulate, Stream stream) = 0;
  // `terms` and `summaries` are on the device, one for each sample of the batch. Of the terms, a summary needs the
  // target.
  virtual void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries,
                                Stream stream) = 0;
  virtual void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients,
                               Stream stream) = 0;

  /// The plan's arguments outlive the stages.
  virtual std::unique_ptr<TransformStages> plan_transform(const TransformPlan& plan) = 0;
};

struct BackendOptions {
  Device device;
  int threads = 1;
  std::string instruction_set;
};

std::shared_ptr<Backend> open_backend(const BackendOptions& options);

}  // namespace tesseral
