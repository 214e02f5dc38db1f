#include "files/transforms.hpp"

namespace tesseral::cli {

Transforms::Transforms(const Job& job, const Domain& domain, const Spectrum& spectrum, SpectralLayout layout,
                       const std::optional<Grid>& target)
    : job_(job),
      domain_(domain),
      spectrum_(spectrum),
      analyzed_(domain.analyzed_spectrum(job.options(), spectrum)),
      layout_(layout),
      target_(target.value_or(domain.grid)),
      mesh_(job.mesh()) {
  if (!domain.coefficients) check_carried(job.options(), domain.grid, spectrum);
  if (target) check_carried(job.options(), *target, spectrum);
}

Index Transforms::capacity() const {
  constexpr Index numbers = Index{1} << 23;
  const Index field = std::max({domain_.coefficients ? 0 : domain_.grid.points(), target_.points(),
                                2 * (analyzed_.truncation() + 1) * (analyzed_.max_order() + 1)});
  // The kernels work on eight fields at once.
  return field > 2 * numbers ? 1 : std::clamp<Index>(numbers / field / 8 * 8, 8, 64);
}

template <class Sht>
Sht& Transforms::transform(std::map<std::pair<Side, double>, Sht>& known, Side side, double radius) {
  if (!domain_.coefficients && target_ == domain_.grid && analyzed_ == spectrum_) side = Side::source;
  if (const auto found = known.find({side, radius}); found != known.end()) return found->second;
  const bool analyzes = side == Side::source;
  TransformOptions chosen = job_.transform_options(job_.options().dtype.value_or(DType::f64), 0);
  chosen.mode = analyzes ? domain_.analysis_mode(job_.options(), spectrum_) : AnalysisMode::quadrature;
  chosen.layout = layout_;
  chosen.radius = radius;
  return known
      .try_emplace({side, radius}, mesh_, analyzes ? domain_.grid : target_, analyzes ? analyzed_ : spectrum_, chosen)
      .first->second;
}

Transform& Transforms::analyzer(const Batch& batch) {
  if (batch.is_wind) return transform(for_vectors_, Side::source, batch.radius);
  return transform(for_scalars_, Side::source, TransformOptions().radius);
}

Transform& Transforms::synthesizer(const Batch& batch) {
  if (batch.variables.size() == 2) return vector_synthesizer(batch.radius);
  return scalar_synthesizer();
}

RealSHT& Transforms::scalar_synthesizer() { return transform(for_scalars_, Side::target, TransformOptions().radius); }

VectorSHT& Transforms::vector_synthesizer(double radius) { return transform(for_vectors_, Side::target, radius); }

SpectralOperators& Transforms::operators_of(const Transform& sht) {
  return operators_.try_emplace(&sht, sht).first->second;
}

void Transforms::analyze(const Batch& batch, const std::vector<View>& fields, const std::vector<View>& coefficients) {
  Transform& sht = analyzer(batch);
  std::vector<View> results = coefficients;
  const bool is_cut = analyzed_ != spectrum_;
  if (is_cut) {
    const Index count = fields[0].shape()[0];
    job_.together([&] {
      if (!uncut_.view().present() || uncut_.shape()[0] < 2 * count) uncut_ = sht.make_coefficients({2 * count});
    });
    for (Index part = 0; part < std::ssize(results); ++part)
      results[part] = uncut_.view().slice(0, part * count, count);
  }
  if (batch.is_wind) {
    transform(for_vectors_, Side::source, batch.radius).analysis(fields[0], fields[1], results[0], results[1]);
  } else {
    for (std::size_t part = 0; part < fields.size(); ++part)
      transform(for_scalars_, Side::source, TransformOptions().radius).analysis(fields[part], results[part]);
  }
  for (std::size_t part = 0; is_cut && part < results.size(); ++part) {
    const SpectralOperators& target = batch.is_wind ? operators(batch) : operators_of(scalar_synthesizer());
    operators_of(sht).change_truncation(results[part], target, coefficients[part]);
  }
}

}  // namespace tesseral::cli
