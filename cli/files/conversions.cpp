// The commands that turn one file into another.

#include "commands.hpp"
#include "files/progress.hpp"
#include "files/slices.hpp"
#include "files/wind_pair.hpp"

namespace tesseral::cli {
namespace {

constexpr Layout::Space on_grid = Layout::Space::grid;
constexpr Layout::Space in_spectrum = Layout::Space::coefficients;

/// Calls `work(variable, first, count)` for each slice of each variable.
template <class Work>
void for_all_slices(const Job& job, const Input& input, Index slice, const Work& work) {
  Progress progress(job, slice, input.total_fields());
  for (std::size_t variable = 0; variable < input.names().size(); ++variable)
    progress.for_each_slice(input.fields(variable), [&](Index first, Index count) { work(variable, first, count); });
}

void convert(const Job& job, Input& input, RealSHT sht, bool to_grid) {
  const Index slice = slice_size(input, sht.spectrum(), sht.grid());
  Output output(job, input, sht, to_grid ? on_grid : in_spectrum, Output::same_as(input));
  Slice source(job, sht, to_grid ? in_spectrum : on_grid, slice);
  Slice target(job, sht, to_grid ? on_grid : in_spectrum, slice);
  for_all_slices(job, input, slice, [&](std::size_t variable, Index first, Index count) {
    (sht.*(to_grid ? &RealSHT::synthesis : &RealSHT::analysis))(source.read(input, variable, first, count),
                                                                target.block(count), {});
    target.write(output, variable, first, count);
  });
  output.finish();
}

/// An analysis on the input's grid, and a synthesis on the output's.
template <class Analysis>
struct ThereAndBack {
  ThereAndBack(const Job& job, const Input& input)
      : mesh(job.mesh()),
        grid(job.options().grid.value_or(input.grid())),
        spectrum(spectrum_for(job.options(), input.grid(), grid.max_exact_truncation())),
        there(file_transform<Analysis>(job, mesh, input.grid(), spectrum, SpectralLayout::packed)),
        back(file_transform<RealSHT>(job, mesh, grid, spectrum, SpectralLayout::packed)),
        slice(slice_size(input, spectrum, grid)) {}

  Mesh mesh;
  Grid grid;
  Spectrum spectrum;
  Analysis there;
  RealSHT back;
  Index slice;
};

void warn_of_winds(const Job& job, Input& input) {
  job.on_root([&] {
    for (const auto& [u, v] : find_winds(input.file(), input.variables()))
      input.warn(joined({u, v}, " and ") + " were taken as scalars, which blurs a wind across the poles");
  });
}

std::vector<Output::Entry> wind_entries(const std::string& units) {
  const bool is_usual = units == "m s-1" || units.empty();
  const std::string per_length = is_usual ? "s-1" : "(" + units + ") m-1";
  const std::string by_length = is_usual ? "m2 s-1" : "(" + units + ") m";
  const auto entry = [](const char* name, const char* standard_name, const char* long_name, const std::string& unit) {
    return Output::Entry{name, 0, {{"standard_name", standard_name}, {"long_name", long_name}, {"units", unit}}};
  };
  return {entry("vorticity", "atmosphere_relative_vorticity", "relative vorticity", per_length),
          entry("divergence", "divergence_of_wind", "divergence", per_length),
          entry("streamfunction", "atmosphere_horizontal_streamfunction", "streamfunction", by_length),
          entry("velocity_potential", "atmosphere_horizontal_velocity_potential", "velocity potential", by_length)};
}

}  // namespace

void analyze(const Job& job) {
  Input input(job, Input::Contents::fields);
  const Spectrum spectrum = spectrum_for(job.options(), input.grid());
  warn_of_winds(job, input);
  convert(job, input, file_transform<RealSHT>(job, job.mesh(), input.grid(), spectrum, SpectralLayout::rectangular),
          false);
}

void synthesize(const Job& job) {
  Input input(job, Input::Contents::coefficients);
  const Grid grid = job.options().grid.value_or(input.grid());
  const Spectrum spectrum = input.spectrum().value();
  if (const Index order = std::min(spectrum.truncation(), spectrum.max_order()); 2 * order >= grid.longest_ring()) {
    input.warn("orders reach " + std::to_string(order) + ", and rings of " + std::to_string(grid.longest_ring()) +
               " points alias those from " + std::to_string((grid.longest_ring() + 1) / 2) +
               " on; `regrid` truncates first");
  }
  convert(job, input, file_transform<RealSHT>(job, job.mesh(), grid, spectrum, SpectralLayout::rectangular), true);
}

void regrid(const Job& job) {
  Input input(job, Input::Contents::fields);
  ThereAndBack<RealSHT> path(job, input);
  warn_of_winds(job, input);
  Output output(job, input, path.back, on_grid, Output::same_as(input));
  Slice source(job, path.there, on_grid, path.slice);
  Slice coefficients(job, path.there, in_spectrum, path.slice);
  Slice target(job, path.back, on_grid, path.slice);
  for_all_slices(job, input, path.slice, [&](std::size_t variable, Index first, Index count) {
    path.there.analysis(source.read(input, variable, first, count), coefficients.block(count));
    path.back.synthesis(coefficients.block(count), target.block(count));
    target.write(output, variable, first, count);
  });
  output.finish();
}

void wind(const Job& job) {
  Input input(job, Input::Contents::fields, [&](const NetcdfFile& file) {
    const auto [u, v] = choose_winds(file, job.options());
    return std::vector{u, v};
  });
  const std::string units =
      job.from_root([&] { return wind_units(input.file(), input.variables()[0], input.variables()[1]); });
  if (units.empty()) input.warn("the wind has no units, and was taken to be in m s-1");
  ThereAndBack<VectorSHT> path(job, input);
  SpectralOperators operators(path.there);
  Output output(job, input, path.back, on_grid, wind_entries(units));
  WindSlice winds(job, path.there, path.slice);
  Slice target(job, path.back, on_grid, path.slice);
  Progress(job, path.slice, input.fields(0)).for_each_slice(input.fields(0), [&](Index first, Index count) {
    const std::array<View, 2> spectra = winds.analyze(input, first, count);
    for (std::size_t entry = 0; entry < 4; ++entry) {
      const View& coefficients = spectra[entry % 2];
      if (entry >= 2) operators.inverse_laplacian(coefficients, coefficients);
      path.back.synthesis(coefficients, target.block(count));
      target.write(output, entry, first, count);
    }
  });
  output.finish();
}

}  // namespace tesseral::cli
