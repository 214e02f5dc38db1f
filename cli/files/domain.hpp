#pragma once

#include "files/coefficient_forms.hpp"
#include "options.hpp"

namespace tesseral::cli {

/// What some of an input's variables are given on, and how the options have them analyzed. Every rank knows it.
struct Domain {
  /// The degrees and orders that the options ask for. By default those are all that it can give, up to `most`.
  Spectrum spectrum(const Options& options, Index most = Spectrum::max_truncation) const;
  AnalysisMode analysis_mode(const Options& options, const Spectrum& kept) const;
  /// What is computed on the way to the spectrum that is kept.
  Spectrum analyzed_spectrum(const Options& options, const Spectrum& kept) const;
  /// A line for the user, if the analysis is by a quadrature that nobody asked for.
  std::string note_on_quadrature(const Options& options, const Spectrum& kept) const;

  /// That of the fields. Coefficients have the one that they go to by default.
  Grid grid;
  /// Only coefficients have one.
  std::optional<CoefficientForm> coefficients{};
};

/// The highest truncation that a grid takes by default.
Index carried_truncation(const Options& options, const Grid& grid);
/// Refuses a higher one, unless --mode allows it.
void check_carried(const Options& options, const Grid& grid, const Spectrum& spectrum);

}  // namespace tesseral::cli
