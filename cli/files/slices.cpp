#include "files/slices.hpp"

#include "arrays.hpp"

namespace tesseral::cli {

Index slice_size(const Input& input, const Spectrum& spectrum, const Grid& other_grid) {
  constexpr Index numbers = Index{1} << 24;
  const Index field = std::max(
      {input.grid().points(), other_grid.points(), 2 * (spectrum.truncation() + 1) * (spectrum.max_order() + 1)});
  Index most = 1;
  for (std::size_t variable = 0; variable < input.names().size(); ++variable)
    most = std::max(most, input.fields(variable));
  return std::min(most, std::clamp<Index>(numbers / field / 8 * 8, field > numbers ? 1 : 8, 64));
}

template <class Sht>
Sht TransformPlan::on(const Grid& grid, AnalysisMode mode) const {
  const bool is_triangular = spectrum.max_order() >= spectrum.truncation();
  if (mode == AnalysisMode::exact && is_triangular && spectrum.truncation() > grid.max_exact_truncation()) {
    throw InputError("the truncation is " + std::to_string(spectrum.truncation()) + ", and the highest that " +
                     to_string(grid) + " can carry is " + std::to_string(grid.max_exact_truncation()) +
                     "; --mode quadrature takes any, and aliases");
  }
  TransformOptions chosen = job.transform_options(job.options().dtype.value_or(DType::f64), 0);
  chosen.mode = mode;
  chosen.layout = layout;
  chosen.radius = radius;
  return Sht(mesh, grid, spectrum, chosen);
}

template RealSHT TransformPlan::on(const Grid&, AnalysisMode) const;
template VectorSHT TransformPlan::on(const Grid&, AnalysisMode) const;

Slice::Slice(const Job& job, const Transform& sht, Layout::Space space, Index capacity)
    : job_(job),
      mesh_(sht.mesh()),
      layout_(space == Layout::Space::grid ? sht.grid_layout() : sht.coefficient_layout()),
      is_whole_(job.world().size() == 1 && job.world().device().is_cpu()) {
  job.together(
      [&] { block_ = space == Layout::Space::grid ? sht.make_grid({capacity}) : sht.make_coefficients({capacity}); });
}

View Slice::whole(Index count) {
  if (is_whole_) return block(count);
  if (!whole_.view().present()) whole_ = Tensor(block_.shape().first(1).concat(layout_.global_shape()), block_.dtype());
  return whole_.view().slice(0, 0, count);
}

void Slice::spread(Index count) {
  if (!is_whole_) distribute(mesh_, layout_, job_.is_root() ? whole(count) : View(), block(count));
}

void Slice::write(Output& output, std::size_t entry, Index first, Index count) {
  if (!mesh_.group().device().is_cpu()) {
    const Tensor collected = collect(mesh_, layout_, block(count));
    job_.on_root([&] { copy(collected, whole(count)); });
  } else if (!is_whole_) {
    job_.on_root([&] { whole(count); });
    gather(mesh_, layout_, block(count), job_.is_root() ? whole(count) : View());
  }
  job_.on_root([&] { output.write(entry, first, whole(count)); });
}

Spectra::Spectra(const Job& job, Input& input, const Transform& sht, Index capacity, std::size_t variables,
                 std::function<void(Spectra&, Index)> analyze)
    : job_(job), input_(input), sht_(sht), analyze_(std::move(analyze)) {
  for (std::size_t variable = 0; variable < variables; ++variable) {
    if (!input.coefficients()) fields_.emplace_back(job, sht, Layout::Space::grid, capacity);
    coefficients_.emplace_back(job, sht, Layout::Space::coefficients, capacity);
  }
}

Spectra::Spectra(const Job& job, Input& input, RealSHT& sht, Index capacity, std::size_t variables)
    : Spectra(job, input, sht, capacity, variables, [&sht](Spectra& self, Index count) {
        for (std::size_t i = 0; i < self.fields_.size(); ++i)
          sht.analysis(self.fields_[i].block(count), self[i].block(count));
      }) {}

Spectra::Spectra(const Job& job, Input& input, VectorSHT& sht, Index capacity)
    : Spectra(job, input, sht, capacity, 2, [&sht](Spectra& self, Index count) {
        sht.analysis(self.fields_[0].block(count), self.fields_[1].block(count), self[0].block(count),
                     self[1].block(count));
      }) {}

void Spectra::read(const Batch& batch, Index first, Index count) {
  std::vector<Slice>& given = fields_.empty() ? coefficients_ : fields_;
  job_.on_root([&] {
    std::vector<View> arrays;
    arrays.reserve(given.size());
    for (Slice& slice : given) arrays.push_back(slice.whole(count));
    input_.read(batch, sht_, first, arrays);
  });
  for (Slice& slice : given) slice.spread(count);
  if (!fields_.empty()) analyze_(*this, count);
}

}  // namespace tesseral::cli
