#include "stages/legendre/buckets.hpp"

#include <utility>

#include "stages/legendre/tile_plan.hpp"

namespace tesseral::cuda {
namespace {

// With n buckets, padding adds about 1 / n to the triangle, which the polar cut-off takes off again. More buckets
// cost more in launches than they save.
constexpr Index bucket_count = 6;
// cuBLAS's fast kernels need rows that start on 16 bytes.
constexpr Index row_multiple = 4;

/// Consecutive orders from `first`, as many as fit in `limit` bytes and at least one.
Bucket bucket_from(const TransformPlan& plan, Family family, Index first, Index most, Index limit) {
  const Problem& problem = plan.problem;
  const Index order = plan.schedule.orders[first].order;
  // Winds of order 1 take lower functions than those of order 0.
  const Index lowest = std::min(order, function_order(family, order));
  Bucket bucket{
      .orders = {first, first + 1},
      .steps = round_up(ceil_div(problem.top_degree(family) - lowest + 1, 2), row_multiple),
      .positions = round_up(std::max<Index>(1, std::ssize(problem.pairs) - problem.first_pair[order]), row_multiple),
      .dtype = is_precise(problem.dtype, order) ? DType::f64 : problem.dtype};
  if (bucket.dtype == problem.dtype) {
    bucket.orders.end =
        std::min(std::ssize(plan.schedule.orders), first + std::clamp<Index>(limit / bucket.table_bytes(), 1, most));
  }
  return bucket;
}

}  // namespace

BucketPlan::BucketPlan(const TransformPlan& plan, Family family, Index limit) {
  const Index orders = std::ssize(plan.schedule.orders);
  Index all = 0;
  Index largest = 0;
  for (Index first = 0; first < orders; first = buckets.back().orders.end) {
    Bucket& bucket = buckets.emplace_back(bucket_from(plan, family, first, ceil_div(orders, bucket_count), limit));
    const Index row_bytes = bucket.matrices() * 2 * size_of(bucket.dtype);
    bucket.table_offset = std::exchange(all, all + bucket.table_bytes());
    bucket.rings_offset = std::exchange(field_bytes, field_bytes + bucket.positions * row_bytes);
    bucket.sums_offset = std::exchange(field_bytes, field_bytes + bucket.steps * row_bytes);
    largest = std::max(largest, bucket.table_bytes());
  }
  keeps_tables = all <= limit;
  table_bytes = keeps_tables ? all : largest;
  for (Bucket& bucket : buckets) bucket.table_offset = keeps_tables ? bucket.table_offset : 0;
}

}  // namespace tesseral::cuda
