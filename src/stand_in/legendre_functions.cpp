#include <cmath>

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "layout/rings.hpp"
#include "math/legendre.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/detail/stand_in.hpp"
#include "transform/scalings.hpp"

namespace tesseral::detail {
namespace {

/// The recurrence of math/legendre.hpp on some rings at once. Each ring has an exponent of its own, since its first
/// values can be far below the smallest double.
class RingRecurrence {
 public:
  /// The values grow by less than 2^200 over this many degrees.
  static constexpr Index degrees_between_rescalings = 16;

  void add_ring(double cosine, const ScaledValue& sectoral) {
    cosines_.push_back(cosine);
    before_.push_back(0);
    current_.push_back(sectoral.mantissa);
    exponents_.push_back(sectoral.exponent);
    powers_.push_back(std::ldexp(1.0, sectoral.exponent));
  }

  /// Writes this degree's values, times `factor`, and goes on to the next degree.
  template <class T>
  void advance(double step, double factor, T* values, Index next_row, Index stride) {
    const Index rings = std::ssize(current_);
    if (stride == 1) {
      // The hardware does not foresee rows that go backward.
      for (Index i = 0; i < rings; i += 64 / sizeof(T)) __builtin_prefetch(values + 4 * next_row + i, 1);
      for (Index i = 0; i < rings; ++i) values[i] = static_cast<T>(factor * current_[i] * powers_[i]);
    } else {
      for (Index i = 0; i < rings; ++i) values[i * stride] = static_cast<T>(factor * current_[i] * powers_[i]);
    }
    for (Index i = 0; i < rings; ++i) before_[i] = step * cosines_[i] * current_[i] - before_[i];
    std::swap(before_, current_);
  }

  void rescale() {
    for (std::size_t i = 0; i < current_.size(); ++i) {
      if (std::abs(current_[i]) < 0x1p200) continue;
      before_[i] *= 0x1p-200;
      current_[i] *= 0x1p-200;
      powers_[i] = std::ldexp(1.0, exponents_[i] += 200);
    }
  }

 private:
  std::vector<double> cosines_;
  std::vector<double> before_;
  std::vector<double> current_;
  std::vector<int> exponents_;
  std::vector<double> powers_;
};

}  // namespace

struct LegendreFunctions::State {
  std::vector<RingPair> pairs;
  SectoralValues sectoral;
  SpectrumOptions options;
  Index highest_order;
};

LegendreFunctions::LegendreFunctions(const Grid& grid, const SpectrumOptions& options, Index highest_order) {
  const DefaultFloatMode mode;
  check_between("highest_order", highest_order, 0, Spectrum::max_truncation);
  const PairedRings paired(grid);
  if (std::ssize(paired.rings) != grid.rings()) fail(Status::invalid_argument, "grid must be symmetric");
  state_ = std::make_shared<State>(State{paired.pairs, {paired.pairs, highest_order}, options, highest_order});
}

void LegendreFunctions::write(Index order, Index first_ring, const View& values) const {
  const DefaultFloatMode mode;
  check_view("values", values);
  if (values.ndim() != 2 || !values.device().is_cpu())
    fail(Status::invalid_argument, "values must be [degrees, rings], on the cpu");
  check_writable("values", values);
  check_between("order", order, 0, state_->highest_order);
  check_between("first_ring", first_ring, 0, std::ssize(state_->pairs) - values.shape()[1]);
  RingRecurrence recurrence;
  for (Index ring = first_ring; ring < first_ring + values.shape()[1]; ++ring)
    recurrence.add_ring(static_cast<double>(state_->pairs[ring].cos), state_->sectoral(order, ring));
  std::vector<double> steps(values.shape()[0]);
  std::vector<double> scales(steps.size());
  legendre_recurrence(order, steps, scales);
  const double sign = state_->options.phase && order % 2 == 1 ? -1 : 1;
  with_precision(values.dtype(), [&]<class T>(T) {
    for (Index i = 0; i < std::ssize(steps); ++i) {
      const auto stored = static_cast<double>(normalization_factor(state_->options.normalization, order + i));
      recurrence.advance(steps[i], sign * scales[i] / stored, values.data<T>() + i * values.strides()[0],
                         values.strides()[0], values.strides()[1]);
      if (i % RingRecurrence::degrees_between_rescalings == 0) recurrence.rescale();
    }
  });
}

}  // namespace tesseral::detail
