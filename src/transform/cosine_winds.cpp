#include <complex>

#include "backend/field_array.hpp"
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

template <class T>
void find_cosine_winds(const Spectrum& spectrum, const Layout& layout, double radius,
                       const std::array<ConstView, 2>& inputs, const std::array<View, 2>& outputs, Index fields) {
  using Complex = std::complex<double>;
  const Index truncation = spectrum.truncation();
  std::vector<double> stored(truncation + 1);
  for (Index l = 0; l <= truncation; ++l)
    stored[l] = static_cast<double>(normalization_factor(spectrum.options().normalization, l));
  const auto entry = [](const auto& array, Index field, Index at) {
    return array.template data<std::complex<T>>() + Indexer(array, 1)(field) + at * array.strides()[-1];
  };
  // Over the radius, with a zero at either end.
  std::vector<Complex> potentials[2];
  for (const OrderRun& run : layout.orders()) {
    const auto m = static_cast<double>(run.order);
    const auto coupling = [&](double l) { return l == 0 ? 0 : std::sqrt((l * l - m * m) / (4 * l * l - 1)); };
    for (Index field = 0; field < fields; ++field) {
      for (const int part : {0, 1}) {
        potentials[part].assign(run.count + 2, 0);
        const std::complex<T>* given = entry(inputs[part], field, run.offset);
        for (Index i = 0, l = run.order; i < run.count; ++i, ++l, given += inputs[part].strides()[-1]) {
          const Complex value(given->real(), run.order == 0 ? 0 : given->imag());
          if (l > 0) potentials[part][i + 1] = value * (-radius / (stored[l] * static_cast<double>(l * (l + 1))));
        }
      }
      for (const int part : {0, 1}) {
        const std::vector<Complex>& northward = potentials[part];
        const std::vector<Complex>& eastward = potentials[1 - part];
        std::complex<T>* wanted = entry(outputs[part], field, run.offset);
        for (Index i = 0; i < run.count; ++i, wanted += outputs[part].strides()[-1]) {
          const double l = m + static_cast<double>(i);
          const Complex across = (l - 1) * coupling(l) * northward[i] - (l + 2) * coupling(l + 1) * northward[i + 2];
          const Complex along(-m * eastward[i + 1].imag(), m * eastward[i + 1].real());
          *wanted = std::complex<T>((part == 0 ? along + across : along - across) * stored[run.order + i]);
        }
      }
    }
  }
}

}  // namespace

void detail::cosine_winds(const Spectrum& spectrum, const Layout& layout, double radius, const ConstView& vorticity,
                          const ConstView& divergence, const View& u, const View& v) {
  const DefaultFloatMode mode;
  Shape leading;
  check_alone("cosine_winds", [&] {
    const auto is_cut_alike = [&](const OrderRun& run) { return run.order + run.count == spectrum.truncation() + 1; };
    if (!layout.is_packed() || !std::ranges::all_of(layout.orders(), is_cut_alike))
      fail(Status::invalid_argument, "layout must be a packed one of truncation ", spectrum.truncation());
    if (!(radius > 0) || !std::isfinite(radius))
      fail(Status::invalid_argument, "radius is ", radius, "; it must be positive and finite");
    const std::array<Argument, 4> arrays{{{"vorticity", vorticity}, {"divergence", divergence}, {"u", u}, {"v", v}}};
    for (const Argument& array : arrays) {
      check_view(array.name, array.view);
      check_dtype(array.name, array.view, complex_of(real_of(vorticity.dtype())));
      if (!array.view.device().is_cpu())
        fail(Status::device_mismatch, array.name, " is on ", array.view.device(), "; it must be on the cpu");
      check_shape(array.name, array.view, vorticity.shape());
    }
    leading = check_trailing_shape("vorticity", vorticity, layout.block().stored);
    for (std::size_t output = 2; output < arrays.size(); ++output) {
      check_writable(arrays[output].name, arrays[output].view);
      for (const Argument& other : std::span(arrays).first(output))
        check_disjoint(arrays[output].name, arrays[output].view, other.name, other.view);
    }
  });
  with_precision(real_of(vorticity.dtype()), [&]<class T>(T) {
    find_cosine_winds<T>(spectrum, layout, radius, {vorticity, divergence}, {u, v}, leading.elements());
  });
}

}  // namespace tesseral
