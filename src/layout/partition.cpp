#include "tesseral/partition.hpp"

#include "base/arithmetic.hpp"
#include "base/enum_names.hpp"
#include "base/hash.hpp"
#include "layout/partitions.hpp"

namespace tesseral {
namespace {

constexpr Index max_extent = Index{1} << 58;
constexpr Index max_parts = Index{1} << 24;

}  // namespace

const char* name(Split split) noexcept { return enum_name(split, {"padded", "balanced"}); }

Partition::Partition(Split split, Index extent, int parts) {
  check_enum("split", split);
  check_between("a partition's extent", extent, 0, max_extent, Status::limit_exceeded);
  check_between("a partition's number of parts", parts, 1, max_parts, Status::limit_exceeded);
  if (split == Split::padded) padded_count_ = ceil_div(extent, parts);
  offsets_.resize(parts + 1, extent);
  for (int part = 0; part < parts; ++part) {
    offsets_[part] =
        split == Split::padded ? std::min(extent, part * padded_count_) : Range{0, extent}.share(part, parts).begin;
  }
}

Partition Partition::from_counts(const std::vector<Index>& counts) {
  check_between("the number of counts", std::ssize(counts), 1, max_parts, Status::limit_exceeded);
  Partition partition;
  partition.offsets_.push_back(0);
  for (const Index count : counts) {
    check_between("a partition's count", count, 0, max_extent - partition.extent(), Status::limit_exceeded);
    partition.offsets_.push_back(partition.extent() + count);
  }
  return partition;
}

Index Partition::offset(int part) const {
  check_between("part", part, 0, parts() - 1);
  return offsets_[part];
}

Index Partition::count(int part) const {
  const Index begin = offset(part);
  return offsets_[part + 1] - begin;
}

Index Partition::stored(int part) const { return std::max(count(part), padded_count_); }

int Partition::owner(Index index) const {
  check_between("index", index, 0, extent() - 1);
  return static_cast<int>(std::upper_bound(offsets_.begin(), offsets_.end(), index) - offsets_.begin()) - 1;
}

void check_partition(const char* argument, const Partition& partition, Index extent, int parts) {
  if (partition.extent() == extent && partition.parts() == parts) return;
  fail(Status::invalid_argument, argument, " divides ", partition.extent(), " entries into ", partition.parts(),
       " parts; it must divide ", extent, " into ", parts, ", one for each rank along its axis");
}

std::string describe_counts(const Partition& partition) {
  std::string counts = "counts ";
  for (int part = 0; part < partition.parts(); ++part) counts += text(part > 0 ? ", " : "", partition.count(part));
  return counts;
}

Index fingerprint(const Partition& partition) {
  auto hash = static_cast<std::uint64_t>(partition.stored(partition.parts() - 1));
  for (int part = 0; part < partition.parts(); ++part)
    hash = mix(mix(hash, 0), static_cast<std::uint64_t>(partition.count(part)));
  return static_cast<Index>(hash >> 1);
}

}  // namespace tesseral
