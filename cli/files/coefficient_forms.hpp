#pragma once

#include <span>

#include "tesseral/transform.hpp"

namespace tesseral::cli {

/// How a whole field of coefficients is stored, and what its numbers mean.
struct CoefficientForm {
  Spectrum spectrum;
  SpectralLayout layout;

  friend bool operator==(const CoefficientForm&, const CoefficientForm&) = default;
};

/// One field in another form, cut to its spectrum or extended with zeros. A complex number counts as two values.
template <class T>
void change_form(const CoefficientForm& from, std::span<const T> given, const CoefficientForm& to, std::span<T> values);

}  // namespace tesseral::cli
