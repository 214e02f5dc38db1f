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
  ElementsOf<AnyView> common(const AnyView& array, const Block& own, const Block& other) const {
    AnyView part = array;
    for (int dim = -2; dim < 0; ++dim) {
      const Index first = other.offset[dim] - own.offset[dim];
      const Range shared = Range{0, own.count[dim]}.intersect({first, first + other.count[dim]});
      if (shared.empty()) return {};
      part = slice_of(part, dim, dim == -1 ? Range{shared.begin * width_, shared.end * width_} : shared);
    }
    return part;
  }

  Backend& backend_;
  const Layout& from_;
  ConstView input_;  ///< Like the output, with any level before the coefficients.
  const Layout& to_;
  View output_;
  Index width_;  ///< The elements of one coefficient.
  Stream stream_;
  Redistribution copies_;
};

}  // namespace tesseral
