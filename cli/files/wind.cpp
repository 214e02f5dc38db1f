// The wind command: every description of a wind from one of them.

#include "commands.hpp"
#include "files/scalars.hpp"
#include "files/wind_pair.hpp"

namespace tesseral::cli {
namespace {

/// Vorticity and divergence, their two potentials, and u and v unless the input has those.
std::vector<Output::Entry> wind_entries(const Batch& from, const std::string& units) {
  const bool is_usual = units.empty() || units == (from.is_wind ? "m s-1" : "s-1");
  // The units of vorticity, times the metre to a power.
  const auto times_metres = [&](int power) {
    if (is_usual) return std::string(std::array{"s-1", "m s-1", "m2 s-1"}.at(power));
    const int further = power - (from.is_wind ? 1 : 0);
    return further == 0 ? units : "(" + units + ") m" + (further == 1 ? "" : std::to_string(further));
  };
  std::vector<Output::Entry> entries;
  const auto add = [&](const char* name, const char* standard_name, const char* long_name, int power) {
    entries.push_back(
        {name, from, 0,
         Attributes{{"standard_name", standard_name}, {"long_name", long_name}, {"units", times_metres(power)}}});
  };
  add("vorticity", "atmosphere_relative_vorticity", "relative vorticity", 0);
  add("divergence", "divergence_of_wind", "divergence", 0);
  add("streamfunction", "atmosphere_horizontal_streamfunction", "streamfunction", 2);
  add("velocity_potential", "atmosphere_horizontal_velocity_potential", "velocity potential", 2);
  if (from.is_wind) return entries;
  add("u", "eastward_wind", "eastward wind", 1);
  add("v", "northward_wind", "northward wind", 1);
  return entries;
}

/// Writes those entries.
void derive(const TransformPlan& plan, Input& input, const Batch& from, ScalarPath& scalars, Output& output,
            Progress& progress) {
  const Job& job = plan.job;
  // It leads from the components if the input has them, and otherwise to them.
  auto vector = from.is_wind ? plan.on<VectorSHT>(input) : plan.on<VectorSHT>(input.output_grid());
  Spectra spectra = from.is_wind ? Spectra(job, input, vector, progress.slice())
                                 : Spectra(job, input, scalars.there(), progress.slice(), 2);
  SpectralOperators operators(vector);
  Slice target(job, scalars.back(), Layout::Space::grid, progress.slice());
  Slice northward(job, scalars.back(), Layout::Space::grid, from.is_wind ? 0 : progress.slice());
  progress.for_each_slice(input.fields(0), 2, [&](Index first, Index count) {
    spectra.read(from, first, count);
    if (!from.is_wind) {
      vector.synthesis(spectra[0].block(count), spectra[1].block(count), target.block(count), northward.block(count));
      target.write(output, 4, first, count);
      northward.write(output, 5, first, count);
    }
    for (std::size_t entry = 0; entry < 4; ++entry) {
      const View coefficients = spectra[entry % 2].block(count);
      if (entry >= 2) operators.inverse_laplacian(coefficients, coefficients);
      scalars.back().synthesis(coefficients, target.block(count));
      target.write(output, entry, first, count);
    }
  });
}

}  // namespace

void wind(const Job& job) {
  Batch from{{0, 1}};
  Input input(job, [&](const Source& source) {
    const ChosenWind chosen = choose_wind(source, job.options());
    from.is_wind = chosen.has_components;
    if (from.is_wind) check_signs(source, chosen.names);
    return std::vector{chosen.names[0], chosen.names[1]};
  });
  from.is_wind = job.from_root([&] { return from.is_wind; });
  const std::string units = job.from_root([&] { return wind_units(input.variables()[0], input.variables()[1]); });
  if (units.empty()) {
    input.warn(from.is_wind ? "the wind has no units, and was taken to be in m s-1"
                            : "the vorticity and divergence have no units, and were taken to be in s-1");
  }
  const TransformPlan plan{job, spectrum_for(job.options(), input, input.output_grid().max_exact_truncation()),
                           SpectralLayout::packed, input.radius()};
  ScalarPath scalars(plan, input);
  std::vector<Output::Entry> entries = wind_entries(from, units);
  // What follows the pair defines its levels.
  for (const Output::Entry& term : Output::same_as(input)) {
    if (term.like >= 2) entries.push_back(term);
  }
  Output output(job, input, scalars.back(), Layout::Space::grid, entries, true);
  {
    Progress progress(job, slice_size(input, plan.spectrum, input.output_grid()), input.total_fields());
    derive(plan, input, from, scalars, output, progress);
    scalars.move(entries, output, progress);
  }
  output.finish();
}

}  // namespace tesseral::cli
