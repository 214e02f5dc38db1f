#include "base/overlap.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.hpp"

namespace tesseral {
namespace {

/// Decides whether the sum of stride_i x_i can equal a target, for integers x_i within bounds.
class BoundedSum {
 public:
  explicit BoundedSum(Index target) : target_(target) {}

  void add(Index stride, Index low, Index high) {
    // Shift the variable to start at 0 and give it a positive stride.
    target_ -= stride * (stride < 0 ? high : low);
    if (stride == 0 || low == high) return;
    stride = std::abs(stride);
    int at = 0;
    while (at < count_ && terms_[at].stride > stride) ++at;
    if (at == count_ || terms_[at].stride != stride) {
      for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
      terms_[at] = {stride, 0};
    }
    terms_[at].most += high - low;
  }

  bool solvable() {
    for (int i = count_ - 1; i >= 0; --i) {
      reach_[i] = reach_[i + 1] + terms_[i].stride * terms_[i].most;
      divisor_[i] = std::gcd(divisor_[i + 1], terms_[i].stride);
    }
    return search(0, target_);
  }

 private:
  struct Term {
    Index stride = 0;
    Index most = 0;
  };
  static constexpr int max_terms = 2 * Shape::max_size + 2;

  // Largest stride first: in any nested layout that leaves a candidate or two at each level.
  bool search(int level, Index rest) {
    if (rest < 0 || rest > reach_[level]) return false;
    if (level == count_) return true;
    if (rest % divisor_[level] != 0) return false;
    const Term term = terms_[level];
    const Index last = std::min(term.most, rest / term.stride);
    for (Index x = ceil_div(std::max<Index>(0, rest - reach_[level + 1]), term.stride); x <= last; ++x) {
      if (--steps_left_ < 0 || search(level + 1, rest - x * term.stride)) return true;
    }
    return false;
  }

  std::array<Term, max_terms> terms_{};
  std::array<Index, max_terms + 1> reach_{};
  std::array<Index, max_terms + 1> divisor_{};
  int count_ = 0;
  Index target_;
  Index steps_left_ = 1'000'000;
};

Index address(const ConstView& view) { return static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data())); }

}  // namespace

bool may_overlap(const ConstView& a, const ConstView& b) {
  if (a.shape().elements() == 0 || b.shape().elements() == 0) return false;
  // Counting in the smallest scalar that fits keeps the common divisor of the strides useful.
  const Index distance = address(b) - address(a);
  const Index unit = std::gcd(std::gcd(size_of(a.dtype()), size_of(b.dtype())), distance);
  BoundedSum sum(distance / unit);
  const auto add_view = [&](const ConstView& view, Index sign) {
    const Index width = size_of(view.dtype()) / unit;
    sum.add(sign, 0, width - 1);
    for (int dim = 0; dim < view.ndim(); ++dim) {
      if (view.shape()[dim] > 1) sum.add(sign * width * view.strides()[dim], 0, view.shape()[dim] - 1);
    }
  };
  add_view(a, 1);
  add_view(b, -1);
  return sum.solvable();
}

bool may_repeat_elements(const ConstView& view) {
  if (view.shape().elements() == 0) return false;
  // Two indices meet if their difference has offset 0. `first` is the first dimension in which they differ.
  for (int first = 0; first < view.ndim(); ++first) {
    if (view.shape()[first] == 1) continue;
    BoundedSum sum(0);
    for (int dim = first; dim < view.ndim(); ++dim) {
      const Index last = view.shape()[dim] - 1;
      sum.add(view.strides()[dim], dim == first ? 1 : -last, last);
    }
    if (sum.solvable()) return true;
  }
  return false;
}

}  // namespace tesseral
