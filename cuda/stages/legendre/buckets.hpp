#pragma once

#include <vector>

#include "backend/transform_stages.hpp"

// Orders of similar size are padded to one shape, so that one strided-batched GEMM serves them. For each order and
// parity, the table is [step][position], the folded rings are [position][field] and the sums are [step][field].
// Step k is degree m + 2k + parity, and positions count ring pairs from the equator.

namespace tesseral::cuda {

struct Bucket {
  Range orders;  ///< Among the rank's own.
  Index steps = 0;
  Index positions = 0;
  DType dtype = DType::f64;
  // In bytes. The last two are for one field, and scale with the count.
  Index table_offset = 0;
  Index rings_offset = 0;
  Index sums_offset = 0;

  Index matrices() const { return 2 * orders.size(); }
  Index table_bytes() const { return matrices() * steps * positions * size_of(dtype); }
};

struct BucketPlan {
  BucketPlan(const TransformPlan& plan, Family family, Index limit);

  std::vector<Bucket> buckets;
  /// When false, the tables do not fit their limit. Each bucket's is then generated before its use, at offset 0.
  bool keeps_tables = true;
  Index table_bytes = 0;
  Index field_bytes = 0;  ///< The folded rings and the sums of one field.
};

}  // namespace tesseral::cuda
