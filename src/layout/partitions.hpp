#pragma once

#include <string>

#include "base/arithmetic.hpp"
#include "tesseral/partition.hpp"

namespace tesseral {

inline Range owned_range(const Partition& partition, int part) {
  return {partition.offset(part), partition.offset(part) + partition.count(part)};
}

/// Refuses a partition of another extent or number of parts.
void check_partition(const char* argument, const Partition& partition, Index extent, int parts);
/// "counts 2, 2, 1".
std::string describe_counts(const Partition& partition);
/// A number that differs between partitions that divide or pad differently.
Index fingerprint(const Partition& partition);

}  // namespace tesseral
