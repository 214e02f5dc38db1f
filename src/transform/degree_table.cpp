#include "transform/degree_table.hpp"

#include <numeric>

namespace tesseral {
namespace {

std::vector<std::int32_t> labels_of(const Layout& layout) {
  const Block block = layout.block();
  std::vector<std::int32_t> labels(block.stored.elements(), -1);
  const auto label = [](Index l, Index m) { return static_cast<std::int32_t>(m > l ? -1 : 2 * l + (m > 0 ? 1 : 0)); };
  if (layout.is_packed()) {
    for (const OrderRun& run : layout.orders()) {
      for (Index i = 0; i < run.count; ++i) labels[run.offset + i] = label(run.order + i, run.order);
    }
    return labels;
  }
  for (Index row = 0; row < block.count[0]; ++row) {
    for (Index column = 0; column < block.count[1]; ++column)
      labels[row * block.stored[1] + column] = label(block.offset[0] + row, block.offset[1] + column);
  }
  return labels;
}

std::vector<OrderLine> lines_of(const Layout& layout) {
  std::vector<OrderLine> lines;
  if (layout.is_packed()) {
    for (const OrderRun& run : layout.orders())
      lines.push_back({0, run.offset, {run.order, run.order + run.count}, run.order == 0});
    return lines;
  }
  const Block block = layout.block();
  const Range own{block.offset[0], block.offset[0] + block.count[0]};
  for (Index column = 0; column < block.stored[1]; ++column) {
    const Index order = block.offset[1] + column;
    const Range degrees = own.intersect({order, column < block.count[1] ? own.end : 0});
    lines.push_back({degrees.empty() ? 0 : degrees.begin - own.begin, column, degrees, order == 0});
  }
  return lines;
}

}  // namespace

OwnedDegreeTable::OwnedDegreeTable(Backend& backend, const Layout& layout, Index truncation) : lines(lines_of(layout)) {
  std::vector<std::int32_t> all = labels_of(layout);
  const Index entries = std::ssize(all);
  std::vector<std::int32_t> starts(truncation + 2);
  for (const std::int32_t label : all) {
    if (label >= 0) ++starts[label / 2 + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  all.insert(all.end(), starts.begin(), starts.end());
  const Index members = std::ssize(all);
  all.resize(round_up(members + starts.back(), 2));
  for (std::int32_t entry = 0; entry < entries; ++entry) {
    if (all[entry] >= 0) all[members + starts[all[entry] / 2]++] = entry;
  }
  memory = upload(backend, {all.data(), DType::i64, {std::ssize(all) / 2}});
  const auto* first = reinterpret_cast<const std::int32_t*>(memory.get());
  const Shape stored = layout.block().stored;
  table = {stored.size(),
           stored.size() == 2 ? stored[0] : 1,
           stored[-1],
           truncation + 1,
           first,
           first + entries,
           first + members,
           lines.data(),
           std::ssize(lines)};
}

}  // namespace tesseral
