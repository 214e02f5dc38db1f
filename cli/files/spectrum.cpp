// The spectrum command: power and kinetic energy by degree, as means over the leading dimensions.

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "commands.hpp"
#include "files/spectra.hpp"
#include "files/spectrum_table.hpp"
#include "files/vector_choice.hpp"
#include "pending_file.hpp"
#include "source/coordinate_values.hpp"
#include "source/json_forms.hpp"
#include "source/selection.hpp"

namespace tesseral::cli {
namespace {

std::string squared(const std::string& units) {
  if (units.empty()) return {};
  return units == "m s-1" ? "m2 s-2" : "(" + units + ")2";
}

Json to_json(const std::vector<Series>& all) {
  Json object = Json::object();
  for (const Series& series : all) object[series.name] = {{"units", series.units}, {"values", series.values}};
  return object;
}

/// What was selected, and what the means are over.
std::vector<std::string> describe_sample(const Input& input, const Options& options) {
  std::vector<std::string> selected;
  selected.reserve(options.at.size() + options.selections.size());
  for (const auto& [dimension, index] : options.at) selected.push_back(dimension + " index " + std::to_string(index));
  for (const auto& [name, values] : options.selections) selected.push_back(name + "=" + joined(values, ","));
  std::vector<std::string> averaged;
  std::vector<std::string> single;
  std::vector<Dimension> dimensions;
  // The entries of each dimension at which a variable has a field, counted for each variable.
  std::map<std::string, std::set<Index>> counts;
  for (const FieldVariable& variable : input.variables()) {
    for (std::size_t axis = 0; axis < variable.dimensions.size(); ++axis) {
      const Dimension& dimension = variable.dimensions[axis];
      std::set<Index> used;
      for (Index field = 0; variable.present && field < variable.fields(); ++field)
        used.insert(variable.position(field)[axis]);
      if (!counts.contains(dimension.name)) dimensions.push_back(dimension);
      counts[dimension.name].insert(variable.present ? std::ssize(used) : dimension.length);
    }
  }
  for (const Dimension& dimension : dimensions) {
    const auto [fewest, most] = std::ranges::minmax(counts[dimension.name]);
    if (most > 1) {
      averaged.push_back(dimension.name + " (" + (fewest < most ? std::to_string(fewest) + " to " : "") +
                         std::to_string(most) + ")");
    } else {
      single.push_back(dimension.name + " " + CoordinateValues(coordinate_along(input.source(), dimension)).summary());
    }
  }
  std::vector<std::string> lines;
  if (!selected.empty()) lines.push_back("Selected: " + joined(selected));
  if (!single.empty()) lines.push_back("At " + joined(single, "; "));
  lines.push_back(averaged.empty() ? "One field each, not averaged" : "Mean over " + joined(averaged));
  return lines;
}

class SpectrumCommand {
 public:
  explicit SpectrumCommand(const Job& job)
      : job_(job),
        options_(job.options()),
        input_(job, Input::Grids::several, [this](const Source& source) { return choose(source); }) {
    // The columns of a table end together.
    Index most = Spectrum::max_truncation;
    for (const Domain& domain : input_.domains()) most = std::min(most, domain.spectrum(options_).truncation());
    for (const Domain& domain : input_.domains()) spectra_.push_back(domain.spectrum(options_, most));
  }

  void run() {
    std::optional<PendingFile> plot;
    job_.on_root([&] {
      check_request();
      if (!options_.plot.empty()) plot.emplace(options_.plot, options_);
    });
    std::string note = measure();
    job_.on_root([&] {
      if (energies_.empty() && powers_.empty()) input_.source().refuse("every field has missing values");
      if (plot) draw(*plot);
    });
    std::vector<Series> columns = energies_;
    columns.insert(columns.end(), powers_.begin(), powers_.end());
    std::vector<Index> degrees(spectra_[0].truncation() + 1);
    std::iota(degrees.begin(), degrees.end(), 0);
    Json report{{"grid", cli::to_json(input_.domains()[0].grid)},
                {"spectrum", cli::to_json(spectra_[0])},
                {"degree", degrees},
                {"energy", to_json(energies_)},
                {"power", to_json(powers_)}};
    const bool uses_radius = !input_.pairs().empty() && !input_.pairs()[0].is_wind;
    if (uses_radius) report["radius"] = input_.pairs()[0].radius;
    if (const std::vector<std::string> components = measured_components(); !components.empty()) {
      report["components"] = components;
      note += "As components of vectors, these have power at high degrees that comes from the poles alone: " +
              printable(joined(components)) + ".\n";
    }
    // A CSV table has no place for it.
    if (options_.csv && job_.is_root()) {
      std::istringstream lines(note);
      for (std::string line; std::getline(lines, line);) input_.warn(line);
    }
    if (uses_radius && job_.is_root()) note += input_.sphere_of(input_.pairs()[0]).note();
    // Only rank 0 has the columns.
    const auto table = [&] { return options_.csv ? spectrum_csv(columns) : spectrum_table(columns) + note; };
    job_.print(report, job_.is_root() ? table() : "", input_.warnings());
  }

 private:
  /// The winds that the file has, or that --var names both parts of. A model's spherical harmonics have them as
  /// vorticity and divergence.
  std::vector<WindNames> offered_winds(const Source& source) const {
    std::vector<WindNames> pairs = find_winds(source.fields);
    if (pairs.empty()) {
      pairs = find_vorticities(source.fields);
      const std::vector<WindNames> analyzed = find_analyzed_vectors(source.fields);
      std::erase_if(pairs, [&](const WindNames& pair) {
        const Space& space = *source.field(pair[0]).space;
        return !space.spectrum || (space.is_from_analysis && std::ranges::count(analyzed, pair) == 0);
      });
    }
    if (options_.variables.empty()) return pairs;
    const std::vector<std::string> named = source.named_by(options_);
    const Vectors vectors = find_vectors(source.fields);
    std::ranges::copy_if(vectors.pairs, std::back_inserter(pairs), [&](const WindNames& pair) {
      return role_of(source.field(pair[0])).may_be_velocity && std::ranges::count(pairs, pair) == 0;
    });
    std::erase_if(pairs, [&](const WindNames& pair) {
      return std::ranges::count(named, pair[0]) == 0 || std::ranges::count(named, pair[1]) == 0;
    });
    return pairs;
  }

  /// A wind's pair comes first.
  VariableChoice choose(const Source& source) {
    const bool is_asked = !options_.u.empty();
    const std::vector<WindNames> pairs =
        is_asked ? std::vector{choose_wind(source, options_).names} : offered_winds(source);
    has_several_winds_ = pairs.size() > 1 && !source.field(pairs[0][0]).space->spectrum;
    if (pairs.size() != 1) return VariableChoice::by_options(source, options_);
    const std::string mismatch = wind_mismatch(source, source.field(pairs[0][0]), source.field(pairs[0][1]));
    // Two that --var names still have a power each.
    keeps_powers_of_pair_ = !is_asked && !options_.variables.empty();
    if (!mismatch.empty() && keeps_powers_of_pair_) return VariableChoice::by_options(source, options_);
    if (!mismatch.empty()) source.refuse(mismatch);
    std::vector names{pairs[0][0], pairs[0][1]};
    std::ranges::copy(is_asked || keeps_powers_of_pair_ ? source.named_by(options_) : names_of(source.fields),
                      std::back_inserter(names));
    VariableChoice choice = VariableChoice::asking_for(names);
    choice.pairs = pairs;
    return choice;
  }

  /// Those among the variables whose power was taken.
  std::vector<std::string> measured_components() const {
    Vectors vectors = find_vectors(input_.source().fields);
    std::vector<std::string> names = std::move(vectors.lone_components);
    for (const WindNames& pair : vectors.pairs) names.insert(names.end(), pair.begin(), pair.end());
    std::erase_if(names, [&](const std::string& name) { return find_named(powers_, name) == nullptr; });
    return names;
  }

  void check_request() {
    if (has_several_winds_) input_.warn("there are several winds; choose one with --u and --v for its kinetic energy");
    for (const FieldVariable& variable : input_.variables()) {
      if (variable.fields() == 0)
        input_.source().refuse(variable.name + " has no fields: one of its dimensions is empty");
    }
  }

  /// For each of a batch's spectra, a sum over its fields that are not skipped.
  struct Sums {
    std::vector<std::vector<double>> parts{};
    Index complete = 0;
  };

  void add_slice(const Spectra& slice, const Batch& batch, SpectralOperators& operators, Sums& sums) const {
    const Index degrees = spectra_[0].truncation() + 1;
    sums.parts.resize(batch.variables.size(), std::vector<double>(degrees));
    sums.complete += slice.count - std::ssize(slice.gaps.skipped);
    const auto fields = static_cast<double>(input_.fields(batch.variables[0]));
    std::vector<double> measured(slice.count * degrees);
    const View by_degree(measured.data(), {slice.count, degrees});
    for (std::size_t part = 0; part < sums.parts.size(); ++part) {
      if (sums.parts.size() == 1) {
        operators.power_spectrum(slice.coefficients[part], by_degree);
      } else {
        // The rotational and the divergent part have the same formula.
        operators.kinetic_energy_spectrum(slice.coefficients[part], {}, by_degree);
      }
      for (Index i = 0; i < std::ssize(measured); ++i) sums.parts[part][i % degrees] += measured[i] / fields;
    }
  }

  /// For rank 0.
  void add_series(const Batch& batch, Sums sums) {
    if (sums.complete == 0) return;
    const FieldVariable& first = input_.variables()[batch.variables[0]];
    for (std::vector<double>& mean : sums.parts) {
      for (double& value : mean) value *= static_cast<double>(first.fields()) / static_cast<double>(sums.complete);
      if (!std::ranges::all_of(mean, [](double value) { return std::isfinite(value); }))
        throw FileError(options_.inputs[0], first.name + " has values that overflow");
    }
    if (batch.variables.size() == 1) {
      powers_.push_back({first.name, squared(first.attributes.text("units")), sums.parts[0]});
      return;
    }
    std::string units = wind_units(first, input_.variables()[batch.variables[1]]);
    if (!batch.is_wind && !units.empty()) units = units == "s-1" ? "m s-1" : "m " + units;
    units = squared(units);
    energies_ = {
        {"kinetic_energy", units, {}}, {"rotational", units, sums.parts[0]}, {"divergent", units, sums.parts[1]}};
    std::ranges::transform(sums.parts[0], sums.parts[1], std::back_inserter(energies_[0].values), std::plus());
  }

  /// Returns lines for the user.
  std::string measure() {
    std::vector<Batch> all = input_.pairs();
    const bool has_all_powers = all.empty() || job_.from_root([&] { return keeps_powers_of_pair_; });
    for (std::size_t variable = has_all_powers ? 0 : 2; variable < input_.names().size(); ++variable)
      all.push_back({{variable}});
    Index total = 0;
    for (const Batch& batch : all) total += std::ssize(batch.variables) * input_.fields(batch.variables[0]);
    Progress progress(job_, total);
    std::map<std::vector<std::size_t>, Sums> sums;
    std::string notes;
    for (std::size_t domain = 0; domain < spectra_.size(); ++domain) {
      std::vector<Batch> batches = all;
      std::erase_if(batches, [&](const Batch& batch) { return input_.domain_of(batch.variables[0]) != domain; });
      Transforms transforms(job_, input_.domains()[domain], spectra_[domain], SpectralLayout::packed);
      for_each_slice(input_, batches, transforms, {}, progress, [&](const Spectra& slice) {
        const Batch& batch = batches[slice.batch];
        add_slice(slice, batch, transforms.operators(batch), sums[batch.variables]);
      });
      if (notes.empty() && input_.domains()[domain].spectrum(options_).truncation() > spectra_[domain].truncation())
        notes = "All end at T" + std::to_string(spectra_[domain].truncation()) +
                ", as the coarsest grid does; --var chooses among them.\n";
      notes += input_.domains()[domain].note_on_quadrature(options_, spectra_[domain]);
    }
    job_.on_root([&] {
      for (const Batch& batch : all) add_series(batch, std::move(sums[batch.variables]));
    });
    return notes;
  }

  void draw(PendingFile& plot) const {
    std::vector<std::string> title = describe_sample(input_, options_);
    const std::filesystem::path path = std::filesystem::path(options_.inputs[0]) / "";
    title.insert(title.begin(), path.parent_path().filename().string() +
                                    (options_.inputs.size() > 1 ? " and others" : "") + ", T" +
                                    std::to_string(spectra_[0].truncation()));
    std::ofstream file(plot.temporary());
    file << plot_spectra(title, energies_, powers_);
    file.close();
    if (!file) plot.fail(std::strerror(errno));
    plot.commit();
  }

  const Job& job_;
  const Options& options_;
  // Set on rank 0 while the input is opened.
  bool has_several_winds_ = false;
  bool keeps_powers_of_pair_ = false;
  Input input_;
  /// For each of its domains.
  std::vector<Spectrum> spectra_;
  std::vector<Series> energies_;
  std::vector<Series> powers_;
};

}  // namespace

void spectrum(const Job& job) { SpectrumCommand(job).run(); }

}  // namespace tesseral::cli
