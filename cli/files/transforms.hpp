#pragma once

#include "files/input.hpp"

namespace tesseral::cli {

/// The transforms that take one domain of the input to a spectrum, and on to a grid. Each is set up when it is first
/// needed, so all of this is collective.
class Transforms {
 public:
  /// A command that writes no fields has no `target`. It refuses a truncation that a grid cannot carry.
  Transforms(const Job& job, const Domain& domain, const Spectrum& spectrum, SpectralLayout layout,
             const std::optional<Grid>& target = {});

  const Job& job() const { return job_; }
  const Domain& domain() const { return domain_; }
  const Spectrum& spectrum() const { return spectrum_; }
  CoefficientForm form() const { return {spectrum_, layout_}; }
  /// The most fields in a slice. It depends on the sizes alone, so that the mesh cannot change a bit of the result.
  Index capacity() const;

  /// Its layouts are those of the batch's fields, and of what their analysis gives.
  Transform& analyzer(const Batch& batch);
  /// From the batch's fields, or its u and v, to coefficients of the spectrum.
  void analyze(const Batch& batch, const std::vector<View>& fields, const std::vector<View>& coefficients);
  /// Its layouts are those of the spectrum and of the target.
  Transform& synthesizer(const Batch& batch);
  RealSHT& scalar_synthesizer();
  VectorSHT& vector_synthesizer(double radius);
  /// On the batch's sphere.
  SpectralOperators& operators(const Batch& batch) { return operators_of(synthesizer(batch)); }

 private:
  enum class Side { source, target };

  template <class Sht>
  Sht& transform(std::map<std::pair<Side, double>, Sht>& known, Side side, double radius);
  SpectralOperators& operators_of(const Transform& sht);

  const Job& job_;
  const Domain& domain_;
  Spectrum spectrum_;
  Spectrum analyzed_;
  SpectralLayout layout_;
  Grid target_;
  Mesh mesh_;
  std::map<std::pair<Side, double>, RealSHT> for_scalars_;
  std::map<std::pair<Side, double>, VectorSHT> for_vectors_;
  std::map<const Transform*, SpectralOperators> operators_;
  /// What an analysis gives, where that is cut afterwards.
  Tensor uncut_;
};

}  // namespace tesseral::cli
