#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "backend/backend.hpp"
#include "base/boxes.hpp"
#include "base/hash.hpp"
#include "tesseral/linear.hpp"

namespace tesseral {

/// The initial value at any position of a whole parameter, without the positions before it. The random numbers are
/// those of SplitMix64, which is counter-based.
class InitialValues {
 public:
  InitialValues(const Init& init, Index inputs, Index outputs, bool is_bias)
      : kind_(is_bias && init.kind == Init::Kind::xavier_normal ? Init::Kind::zeros : init.kind),
        key_(mix(mix(0, init.seed), is_bias ? 1 : 0)),
        bound_(1 / std::sqrt(static_cast<double>(inputs))),
        deviation_(std::sqrt(2 / static_cast<double>(inputs + outputs))) {}

  double operator()(Index position) const {
    if (kind_ == Init::Kind::kaiming_uniform) return bound_ * (2 * uniform(position) - 1);
    return kind_ == Init::Kind::xavier_normal ? deviation_ * normal(position) : 0.0;
  }

 private:
  /// In (0, 1).
  double uniform(Index position) const {
    const std::uint64_t bits = mix(0, key_ + static_cast<std::uint64_t>(position) * 0x9e3779b97f4a7c15ULL);
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  }
  /// By Box and Muller's method.
  double normal(Index position) const {
    return std::sqrt(-2 * std::log(uniform(2 * position))) * std::cos(2 * std::numbers::pi * uniform(2 * position + 1));
  }

  Init::Kind kind_;
  std::uint64_t key_;
  double bound_;
  double deviation_;
};

/// Writes `value(number)` to each element of a view, numbered row-major, through a small buffer on the host.
template <class T, class Value>
void generate(Backend& backend, const View& view, const Value& value) {
  constexpr Index batch = Index{1} << 16;
  const Index elements = view.shape().elements();
  std::vector<T> values(std::min(batch, elements));
  Index next = 0;
  for_each_batch(elements, batch, [&](Range some) {
    for_each_box(view, some, [&](const View& box) {
      for (Index i = 0; i < box.shape().elements(); ++i) values[i] = static_cast<T>(value(next++));
      backend.copy(ConstView(values.data(), box.shape()), box, nullptr);
      backend.synchronize(nullptr);
    });
  });
}

}  // namespace tesseral
