#pragma once

#include "comm/redistribution.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// Copies the coefficients that two layouts of one kind both have, over one group. The rest of the output is not
/// touched.
class TruncationChange final : public Routing {
 public:
  TruncationChange(const Group& group, const Layout& from, const ConstView& input, const Layout& to, const View& output,
                   const Execution& execution);

  Piece outgoing(int peer) const override { return common(input_, from_.block(), to_.block(peer)); }
  Place incoming(int peer) const override { return common(output_, to_.block(), from_.block(peer)); }

  void reserve() const;
  /// Packed layouts need their lists of orders.
  void run(std::span<const OrderRun> from_orders, std::span<const OrderRun> to_orders) const;

 private:
  template <class AnyView>
  static ElementsOf<AnyView> common(const AnyView& array, const Block& own, const Block& other) {
    AnyView part = array;
    for (int dim = -2; dim < 0; ++dim) {
      const Index first = other.offset[dim] - own.offset[dim];
      const Range shared = Range{0, own.count[dim]}.intersect({first, first + other.count[dim]});
      if (shared.empty()) return {};
      part = slice_of(part, dim, shared);
    }
    return part;
  }

  Backend& backend_;
  const Layout& from_;
  const ConstView& input_;
  const Layout& to_;
  const View& output_;
  Stream stream_;
  Redistribution copies_;
};

}  // namespace tesseral
