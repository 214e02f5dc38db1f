#include "transform/truncation_change.hpp"

#include "transform/blocks.hpp"

namespace tesseral {
namespace {

template <class AnyView>
AnyView with_level_first(AnyView spectra, int dims) {
  const int swaps = trailing_levels(spectra, dims) * dims;
  for (int dim = -1; dim >= -swaps; --dim) spectra = spectra.transposed(dim, dim - 1);
  return spectra;
}

}  // namespace

TruncationChange::TruncationChange(const Group& group, const Layout& from, const ConstView& input, const Layout& to,
                                   const View& output, const Execution& execution)
    : backend_(*state_of(group).backend),
      from_(from),
      input_(with_level_first(input, field_dims(from))),
      to_(to),
      output_(with_level_first(output, field_dims(to))),
      width_(real_of(input.dtype()) == input.dtype() ? 2 : 1),
      stream_(execution.stream),
      copies_(group, input.dtype(), Arrival::copy, execution) {}

void TruncationChange::reserve() const {
  if (!from_.is_packed()) copies_.reserve(*this);
}

void TruncationChange::run(std::span<const OrderRun> from_orders, std::span<const OrderRun> to_orders) const {
  if (!from_.is_packed()) return copies_.run(*this);
  // An order is on the same rank at any truncation.
  for (std::size_t i = 0; i < std::min(from_orders.size(), to_orders.size()); ++i) {
    const Index count = width_ * std::min(from_orders[i].count, to_orders[i].count);
    backend_.copy(input_.slice(-1, width_ * from_orders[i].offset, count),
                  output_.slice(-1, width_ * to_orders[i].offset, count), stream_);
  }
}

}  // namespace tesseral
