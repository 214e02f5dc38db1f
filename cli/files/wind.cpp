// The wind command: every description of a wind from one of them.

#include "commands.hpp"
#include "files/conversion.hpp"
#include "files/wind_pair.hpp"

namespace tesseral::cli {

void wind(const Job& job) {
  Input input(job, Input::Grids::several, [&](const Source& source) {
    const ChosenWind chosen = choose_wind(source, job.options());
    if (chosen.has_components) check_signs(source, chosen.names);
    return VariableChoice{{chosen.names[0], chosen.names[1]}, 2, {chosen.names}, !chosen.has_components};
  });
  const Batch& from = input.pairs()[0];
  const std::string units = job.from_root([&] { return wind_units(input.variables()[0], input.variables()[1]); });
  if (units.empty()) {
    input.warn(from.is_wind ? "the wind has no units, and was taken to be in m s-1"
                            : "the vorticity and divergence have no units, and were taken to be in s-1");
  }
  std::vector<Output::Entry> entries;
  const auto add = [&](const char* name, Quantity quantity) {
    entries.push_back({name, from, 0, quantity, wind_attributes(quantity, units, from.is_wind)});
  };
  add("vorticity", Quantity::vorticity);
  add("divergence", Quantity::divergence);
  add("streamfunction", Quantity::streamfunction);
  add("velocity_potential", Quantity::velocity_potential);
  if (!from.is_wind) {
    add("u", Quantity::eastward);
    add("v", Quantity::northward);
  }
  // What follows the pair defines its levels.
  for (const Output::Entry& term : Output::same_as(input)) {
    if (term.like >= 2) entries.push_back(term);
  }
  convert(job, input, {Layout::Space::grid, spectra_for_grid(job.options(), input), entries});
}

}  // namespace tesseral::cli
