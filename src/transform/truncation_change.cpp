#include "transform/truncation_change.hpp"

namespace tesseral {

TruncationChange::TruncationChange(const Group& group, const Layout& from, const ConstView& input, const Layout& to,
                                   const View& output, const Execution& execution)
    : backend_(*state_of(group).backend),
      from_(from),
      input_(input),
      to_(to),
      output_(output),
      stream_(execution.stream),
      copies_(group, input.dtype(), Arrival::copy, execution) {}

void TruncationChange::reserve() const {
  if (!from_.is_packed()) copies_.reserve(*this);
}

void TruncationChange::run(std::span<const OrderRun> from_orders, std::span<const OrderRun> to_orders) const {
  if (!from_.is_packed()) return copies_.run(*this);
  // An order is on the same rank at any truncation.
  for (std::size_t i = 0; i < std::min(from_orders.size(), to_orders.size()); ++i) {
    const Index count = std::min(from_orders[i].count, to_orders[i].count);
    backend_.copy(input_.slice(-1, from_orders[i].offset, count), output_.slice(-1, to_orders[i].offset, count),
                  stream_);
  }
}

}  // namespace tesseral
