#pragma once

#include <map>

#include "job.hpp"

namespace tesseral::cli {

/// Room for a few slices of fields or of coefficients: whole on rank 0's host, and in blocks on the ranks' devices.
/// Each array is allocated when it is first used.
class SliceArrays {
 public:
  SliceArrays(const Job& job, const Transform& sht, Layout::Space space, Index capacity);

  /// Whether a block is all that there is, and on the host.
  bool are_blocks_whole() const { return job_.world().size() == 1 && job_.world().device().is_cpu(); }
  /// For rank 0.
  View whole(std::size_t array, Index count);
  // The rest is collective.
  View block(std::size_t array, Index count);
  void spread(const View& whole_on_root, const View& block) const;
  void gather(const View& block, const View& whole_on_root) const;

 private:
  const Job& job_;
  Mesh mesh_;
  Layout layout_;
  DType dtype_;
  Index capacity_;
  std::function<Tensor()> make_block_;
  std::map<std::size_t, Tensor> wholes_;
  std::map<std::size_t, Tensor> blocks_;
};

}  // namespace tesseral::cli
