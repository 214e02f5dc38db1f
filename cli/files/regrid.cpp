// The commands that turn each variable of a file into coefficients, or put it on a grid.

#include "commands.hpp"
#include "files/conversion.hpp"
#include "files/vector_choice.hpp"

namespace tesseral::cli {
namespace {

/// Leaves out what is on a grid, and names that in `left_out`.
VariableChoice choose_coefficients(Source& source, const Options& options, std::vector<std::string>& left_out) {
  VariableChoice choice = restore_components(source, options);
  choice.asked -= std::erase_if(choice.names, [&](const std::string& name) {
    const bool is_on_grid = !source.field(name).space->spectrum;
    if (is_on_grid) left_out.push_back(name);
    return is_on_grid;
  });
  if (choice.names.empty())
    source.refuse(
        "it is not a coefficient file, or those variables are on a grid; `tesseral analyze` writes "
        "coefficients, and `tesseral regrid` moves fields to another grid");
  return choice;
}

/// Tells the user what became of the vectors.
void report_pairs(const Input& input, Conversion& conversion) {
  for (const Batch& pair : input.pairs()) {
    const WindNames components{input.names()[pair.variables[0]], input.names()[pair.variables[1]]};
    const char* what = pair.is_wind ? "moved as a vector" : "made from their vorticity and divergence";
    if (conversion.space == Layout::Space::coefficients) what = "written as their vorticity and divergence";
    conversion.facts["winds"].push_back(components);
    conversion.notes += printable(components[0] + " and " + components[1]) + " were " + what + ".\n";
  }
}

/// Every variable, but for the partners that nobody asked for. `originals` names the vorticity or the divergence that a
/// component is the twin of, so that the two are read once.
void put_on_grid(const Job& job, Input& input, std::vector<Spectrum> spectra, const Json& originals = Json::object()) {
  std::vector<Output::Entry> entries = Output::same_as(input);
  const auto by_name = index_by_name(entries);
  for (const Batch& pair : input.pairs()) {
    for (const std::size_t part : {0, 1}) {
      Output::Entry& component = entries[pair.variables[part]];
      component.from = pair;
      component.quantity = part == 0 ? Quantity::eastward : Quantity::northward;
      const auto original = by_name.find(originals.value(component.name, ""));
      if (original == by_name.end()) continue;
      original->second->from = pair;
      original->second->quantity = part == 0 ? Quantity::vorticity : Quantity::divergence;
    }
  }
  std::erase_if(entries, [&](const Output::Entry& entry) { return input.is_unasked(entry.like); });
  Conversion conversion{Layout::Space::grid, std::move(spectra), entries};
  report_pairs(input, conversion);
  convert(job, input, conversion);
}

/// Each component gives way to the vorticity or the divergence. Only rank 0 knows their attributes.
std::vector<Output::Entry> coefficient_entries(const Job& job, const Input& input) {
  std::vector<Output::Entry> entries = Output::same_as(input);
  std::set<std::string> taken(input.names().begin(), input.names().end());
  for (const Batch& pair : input.pairs()) {
    for (const std::size_t part : {0, 1}) {
      entries[pair.variables[part]].from = pair;
      entries[pair.variables[part]].quantity = part == 0 ? Quantity::vorticity : Quantity::divergence;
    }
    job.on_root([&] {
      for (const Output::Entry& entry : analyzed_entries(input, pair, taken))
        taken.insert((entries[entry.like] = entry).name);
    });
  }
  return entries;
}

}  // namespace

void analyze(const Job& job) {
  const Options& options = job.options();
  Input input(job, Input::Grids::one, [&](const Source& source) {
    VariableChoice choice = choose_vectors(source, options, VariableChoice::by_options(source, options));
    for (const WindNames& pair : choice.pairs) check_signs(source, pair);
    return choice;
  });
  const Spectrum kept = input.domains()[0].spectrum(options);
  const SpectrumOptions convention = options.writes_grib ? SpectrumOptions::ecmwf() : options.convention;
  Conversion conversion{Layout::Space::coefficients,
                        {Spectrum::trapezoidal(kept.truncation(), kept.max_order(), convention)},
                        coefficient_entries(job, input)};
  report_pairs(input, conversion);
  convert(job, input, conversion);
}

void synthesize(const Job& job) {
  std::vector<std::string> left_out;
  Input input(job, Input::Grids::several,
              [&](Source& source) { return choose_coefficients(source, job.options(), left_out); });
  const Grid& grid = input.output_grid();
  std::vector<Spectrum> spectra;
  Index order = 0;
  for (const Domain& domain : input.domains()) {
    spectra.push_back(domain.spectrum(Options()));
    order = std::max(order, std::min(spectra.back().truncation(), spectra.back().max_order()));
  }
  std::erase_if(left_out, [&](const std::string& name) { return std::ranges::count(input.names(), name) > 0; });
  if (!left_out.empty()) input.warn("what is on a grid already was left out: " + joined(left_out));
  if (2 * order >= grid.longest_ring()) {
    input.warn("orders reach " + std::to_string(order) + ", and rings of " + std::to_string(grid.longest_ring()) +
               " points alias those from " + std::to_string((grid.longest_ring() + 1) / 2) +
               " on; `regrid` truncates first");
  }
  put_on_grid(job, input, spectra);
}

void regrid(const Job& job) {
  const Options& options = job.options();
  std::map<std::string, std::string> originals;
  Input input(job, Input::Grids::several, [&](Source& source) {
    VariableChoice choice = restore_components(source, options);
    originals = offer_winds(source, options, choice);
    return choose_vectors(source, options, choice);
  });
  put_on_grid(job, input, spectra_for_grid(options, input), job.from_root([&] { return Json(originals); }));
}

}  // namespace tesseral::cli
