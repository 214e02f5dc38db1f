#pragma once

#include "comm/replication.hpp"

namespace tesseral {

/// An array that gets the sum of some ranks' terms. A float16 term can overflow where the sum does not, so those are
/// computed and travel in float32, in a buffer that holds one result at a time.
class SummedResult {
 public:
  /// The result may be absent.
  SummedResult(const Group& group, Range ranks, const View& result, const Execution& execution)
      : group_(group), ranks_(ranks), result_(result), execution_(execution) {}

  /// It belongs in an agreement.
  void reserve() const {
    if (is_wide()) buffer().reserve(result_.shape().elements() * size_of(DType::f32), 0, 0);
    sum().reserve();
  }
  /// Where this rank's term goes.
  View term() const { return is_wide() ? buffer().view(0, DType::f32, result_.shape()) : result_; }
  /// Sums the terms in place.
  AllReduce sum() const { return {group_, ranks_, term(), term(), execution_}; }
  /// After the sum.
  void deliver() const {
    if (!is_wide()) return;
    buffer().use_on(execution_.stream);
    state_of(group_).backend->convert(term(), result_, execution_.stream);
  }
  void run() const {
    sum().run();
    deliver();
  }

 private:
  bool is_wide() const { return result_.present() && result_.dtype() == DType::f16 && ranks_.size() > 1; }
  Staging& buffer() const { return state_of(group_).layer_scratch(); }

  const Group& group_;
  Range ranks_;
  View result_;
  Execution execution_;
};

}  // namespace tesseral
