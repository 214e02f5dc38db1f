#include <cmath>

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/detail/stand_in.hpp"
#include "transform/scalings.hpp"

// With the streamfunction psi, the velocity potential chi and D = -cos(lat) d/d(lat), the radius times
//
//     u cos(lat) is i m chi + D psi,   and   v cos(lat) is i m psi - D chi.
//
// For orthonormal harmonics, degree l of D f is (l - 1) e_l f_(l-1) - (l + 2) e_(l+1) f_(l+1), where
// e_l^2 = (l^2 - m^2) / (4 l^2 - 1).

namespace tesseral {
namespace {

/// One row of an array, over its fields, and what it is multiplied by.
template <class T>
struct WeightedRow {
  const T* numbers;
  Index stride;
  T weight;
};

template <class T>
void add_rows(const std::array<WeightedRow<T>, 3>& terms, T* __restrict sum, Index stride, Index fields) {
  const auto [a, b, c] = terms;
  if (stride == 1 && a.stride == 1 && b.stride == 1 && c.stride == 1) {
    for (Index i = 0; i < fields; ++i)
      sum[i] = a.weight * a.numbers[i] + b.weight * b.numbers[i] + c.weight * c.numbers[i];
    return;
  }
  for (Index i = 0; i < fields; ++i) {
    sum[i * stride] =
        a.weight * a.numbers[i * a.stride] + b.weight * b.numbers[i * b.stride] + c.weight * c.numbers[i * c.stride];
  }
}

template <class T>
class CosineWinds {
 public:
  CosineWinds(const Spectrum& spectrum, double radius, const std::array<ConstView, 2>& inputs,
              const std::array<View, 2>& outputs)
      : inputs_(inputs), outputs_(outputs), zeros_(inputs[0].shape()[1]) {
    for (Index l = 0; l <= spectrum.truncation(); ++l) {
      stored_.push_back(static_cast<double>(normalization_factor(spectrum.options().normalization, l)));
      to_potential_.push_back(l == 0 ? 0 : -radius / (stored_[l] * static_cast<double>(l * (l + 1))));
    }
  }

  void find(const OrderRun& run) const {
    const auto m = static_cast<double>(run.order);
    const auto coupling = [&](double l) { return std::sqrt((l * l - m * m) / (4 * l * l - 1)); };
    double below = 0;
    for (Index degree = run.order; degree < run.order + run.count; ++degree) {
      const auto l = static_cast<double>(degree);
      const double above = coupling(l + 1);
      for (const int wind : {0, 1}) {
        const double across = wind == 0 ? stored_[degree] : -stored_[degree];
        for (const int part : {0, 1}) {
          const View& output = outputs_[wind];
          add_rows<T>({term(run, wind, degree - 1, part, across * (l - 1) * below),
                       term(run, wind, degree + 1, part, -across * (l + 2) * above),
                       term(run, 1 - wind, degree, 1 - part, (part == 0 ? -m : m) * stored_[degree])},
                      static_cast<T*>(output.data()) + row_of(run, degree, part) * output.strides()[0],
                      output.strides()[1], std::ssize(zeros_));
        }
      }
      below = above;
    }
  }

 private:
  static Index row_of(const OrderRun& run, Index degree, int part) {
    return 2 * (run.offset + degree - run.order) + part;
  }

  /// A multiple of the real or imaginary parts of a potential. What the spectra ignore is not read.
  WeightedRow<T> term(const OrderRun& run, int input, Index degree, int part, double weight) const {
    const bool exists = degree >= std::max<Index>(1, run.order) && degree < run.order + run.count;
    if (!exists || weight == 0 || (run.order == 0 && part == 1)) return {zeros_.data(), 1, 0};
    const ConstView& array = inputs_[input];
    return {static_cast<const T*>(array.data()) + row_of(run, degree, part) * array.strides()[0], array.strides()[1],
            static_cast<T>(weight * to_potential_[degree])};
  }

  std::array<ConstView, 2> inputs_;
  std::array<View, 2> outputs_;
  std::vector<T> zeros_;
  std::vector<double> stored_;        ///< A stored coefficient over the orthonormal one.
  std::vector<double> to_potential_;  ///< From a stored coefficient to its orthonormal potential, over the radius.
};

}  // namespace

void detail::cosine_winds(const Group& group, const Spectrum& spectrum, const Layout& layout, double radius,
                          const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v) {
  const DefaultFloatMode mode;
  check_alone("cosine_winds", [&] {
    const auto is_cut_alike = [&](const OrderRun& run) { return run.order + run.count == spectrum.truncation() + 1; };
    if (!layout.is_packed() || !std::ranges::all_of(layout.orders(), is_cut_alike))
      fail(Status::invalid_argument, "layout must be a packed one of truncation ", spectrum.truncation());
    if (!(radius > 0) || !std::isfinite(radius))
      fail(Status::invalid_argument, "radius is ", radius, "; it must be positive and finite");
    const std::array<Argument, 4> arrays{{{"vorticity", vorticity}, {"divergence", divergence}, {"u", u}, {"v", v}}};
    for (const Argument& array : arrays) {
      check_argument(group, array.name, array.view, real_of(vorticity.dtype()));
      check_shape(array.name, array.view, {2 * layout.block().count[0], vorticity.shape()[1]});
    }
    for (std::size_t output = 2; output < arrays.size(); ++output) {
      check_writable(arrays[output].name, arrays[output].view);
      for (const Argument& other : std::span(arrays).first(output))
        check_disjoint(arrays[output].name, arrays[output].view, other.name, other.view);
    }
  });
  const std::vector<OrderRun> runs = layout.orders();
  with_precision(vorticity.dtype(), [&]<class T>(T) {
    const CosineWinds<T> winds(spectrum, radius, {vorticity, divergence}, {u, v});
    state_of(group).backend->share_on_host(std::ssize(runs), [&](Index run) { winds.find(runs[run]); });
  });
}

}  // namespace tesseral
