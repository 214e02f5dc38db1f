#pragma once

#include "tesseral/shape.hpp"

namespace tesseral {

/// The scale of the stored coefficients, given the coefficients a_lm of the orthonormal harmonics.
enum class Normalization {
  ortho = 0,    ///< a_lm.
  four_pi = 1,  ///< a_lm / sqrt(4 pi), so that (0, 0) is the global mean.
  schmidt = 2,  ///< a_lm sqrt((2l + 1) / 4 pi).
};

/// The enumerator's name.
TESSERAL_API const char* name(Normalization normalization) noexcept;

/// What the stored coefficients mean.
struct SpectrumOptions {
  /// Their scale.
  Normalization normalization = Normalization::ortho;
  /// Whether the harmonics include the Condon-Shortley phase (-1)^m.
  bool phase = true;

  /// What ecTrans, CDO and GRIB store.
  static constexpr SpectrumOptions ecmwf() { return {Normalization::four_pi, false}; }

  friend bool operator==(const SpectrumOptions&, const SpectrumOptions&) = default;
};

/// Which coefficients are kept, and what they mean. Both bounds are inclusive.
class TESSERAL_API Spectrum {
 public:
  /// A higher one gives Error(limit_exceeded).
  static constexpr Index max_truncation = 16383;

  /// Degrees and orders 0 to `truncation`.
  static Spectrum triangular(Index truncation, const SpectrumOptions& options = {}) {
    return {truncation, truncation, options};
  }
  /// Degrees 0 to `truncation` and orders 0 to `max_order`. Orders above the truncation are columns of zeros.
  static Spectrum trapezoidal(Index truncation, Index max_order, const SpectrumOptions& options = {}) {
    return {truncation, max_order, options};
  }

  /// The highest degree, T.
  Index truncation() const noexcept { return truncation_; }
  /// The highest order.
  Index max_order() const noexcept { return max_order_; }
  /// What the coefficients mean.
  const SpectrumOptions& options() const noexcept { return options_; }

  friend bool operator==(const Spectrum&, const Spectrum&) = default;

 private:
  Spectrum(Index truncation, Index max_order, const SpectrumOptions& options);

  Index truncation_;
  Index max_order_;
  SpectrumOptions options_;
};

}  // namespace tesseral
