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
Sht file_transform(const Job& job, const Mesh& mesh, const Grid& grid, const Spectrum& spectrum,
                   SpectralLayout layout) {
  const Options& options = job.options();
  const bool is_triangular = spectrum.max_order() >= spectrum.truncation();
  if (options.mode == AnalysisMode::exact && is_triangular && spectrum.truncation() > grid.max_exact_truncation()) {
    throw InputError("the truncation is " + std::to_string(spectrum.truncation()) + ", and the highest that " +
                     to_string(grid) + " can carry is " + std::to_string(grid.max_exact_truncation()) +
                     "; --mode quadrature takes any, and aliases");
  }
  TransformOptions chosen = job.transform_options(options.dtype.value_or(DType::f64), 0);
  chosen.layout = layout;
  chosen.radius = options.radius;
  return Sht(mesh, grid, spectrum, chosen);
}

template RealSHT file_transform(const Job&, const Mesh&, const Grid&, const Spectrum&, SpectralLayout);
template VectorSHT file_transform(const Job&, const Mesh&, const Grid&, const Spectrum&, SpectralLayout);

Slice::Slice(const Job& job, const Transform& sht, Layout::Space space, Index capacity)
    : job_(job),
      mesh_(sht.mesh()),
      layout_(space == Layout::Space::grid ? sht.grid_layout() : sht.coefficient_layout()),
      is_whole_(job.world().size() == 1 && job.world().device().is_cpu()) {
  job.together([&] {
    block_ = space == Layout::Space::grid ? sht.make_grid({capacity}) : sht.make_coefficients({capacity});
    if (job.is_root() && !is_whole_ && !layout_.is_packed())
      whole_ = Tensor(Shape{capacity}.concat(layout_.global_shape()), block_.dtype());
  });
}

View Slice::read(Input& input, std::size_t variable, Index first, Index count) {
  job_.on_root([&] { input.read(variable, first, whole(count)); });
  if (!is_whole_) distribute(mesh_, layout_, job_.is_root() ? whole(count) : View(), block(count));
  return block(count);
}

void Slice::write(Output& output, std::size_t entry, Index first, Index count) {
  if (!mesh_.group().device().is_cpu()) {
    const Tensor collected = collect(mesh_, layout_, block(count));
    job_.on_root([&] { copy(collected, whole(count)); });
  } else if (!is_whole_) {
    gather(mesh_, layout_, block(count), job_.is_root() ? whole(count) : View());
  }
  job_.on_root([&] { output.write(entry, first, whole(count)); });
}

WindSlice::WindSlice(const Job& job, VectorSHT& sht, Index capacity)
    : sht_(sht),
      u_(job, sht, Layout::Space::grid, capacity),
      v_(job, sht, Layout::Space::grid, capacity),
      vorticity_(job, sht, Layout::Space::coefficients, capacity),
      divergence_(job, sht, Layout::Space::coefficients, capacity) {}

std::array<View, 2> WindSlice::analyze(Input& input, Index first, Index count) {
  const View u = u_.read(input, 0, first, count);
  sht_.analysis(u, v_.read(input, 1, first, count), vorticity_.block(count), divergence_.block(count));
  return {vorticity_.block(count), divergence_.block(count)};
}

}  // namespace tesseral::cli
