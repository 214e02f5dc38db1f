// The spectrum command: power and kinetic energy by degree, as means over the leading dimensions.

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "commands.hpp"
#include "files/progress.hpp"
#include "files/slices.hpp"
#include "files/spectrum_table.hpp"
#include "files/vector_choice.hpp"
#include "pending_file.hpp"
#include "source/json_forms.hpp"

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

class SpectrumCommand {
 public:
  explicit SpectrumCommand(const Job& job)
      : job_(job),
        options_(job.options()),
        input_(job, [this](const Source& source) { return choose(source); }),
        plan_{job, spectrum_for(options_, input_)} {}

  void run() {
    std::optional<PendingFile> plot;
    has_wind_ = job_.from_root([&] {
      check_request();
      if (!options_.plot.empty()) plot.emplace(options_.plot, options_);
      return has_wind_;
    });
    {
      Progress progress(job_, slice_size(input_, plan_.spectrum, input_.grid()), input_.total_fields());
      if (has_wind_) measure_energy(progress);
      measure_powers(progress);
    }
    job_.on_root([&] {
      if (energies_.empty() && powers_.empty()) input_.source().refuse("every field has missing values");
      if (plot) draw(*plot);
    });
    std::vector<Series> columns = energies_;
    columns.insert(columns.end(), powers_.begin(), powers_.end());
    std::vector<Index> degrees(plan_.spectrum.truncation() + 1);
    std::iota(degrees.begin(), degrees.end(), 0);
    Json report{{"grid", cli::to_json(input_.grid())},
                {"spectrum", cli::to_json(plan_.spectrum)},
                {"degree", degrees},
                {"energy", to_json(energies_)},
                {"power", to_json(powers_)}};
    const bool uses_radius = has_wind_ && input_.coefficients();
    if (uses_radius) report["radius"] = input_.radius();
    std::string note = input_.note_on_quadrature(plan_.spectrum);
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
    if (uses_radius) note += input_.sphere().note();
    job_.print(report, options_.csv ? spectrum_csv(columns) : spectrum_table(columns) + note, input_.warnings());
  }

 private:
  /// A wind's pair comes first. A model's spherical harmonics have it as vorticity and divergence.
  std::vector<std::string> choose(const Source& source) {
    const bool is_asked = !options_.u.empty();
    std::vector<WindNames> pairs;
    if (is_asked) {
      pairs = {choose_wind(source, options_).names};
    } else if (options_.variables.empty()) {
      const Space& space = *source.fields[0].space;
      pairs = space.spectrum ? find_vorticities(source.fields) : find_winds(source.fields);
      if (space.is_from_analysis) {
        const std::vector<WindNames> analyzed = find_analyzed_vectors(source.fields);
        std::erase_if(pairs, [&](const WindNames& pair) { return std::ranges::count(analyzed, pair) == 0; });
      }
    }
    has_wind_ = pairs.size() == 1;
    has_several_winds_ = pairs.size() > 1;
    if (!has_wind_) return options_.variables;
    const std::string mismatch = wind_mismatch(source, source.field(pairs[0][0]), source.field(pairs[0][1]));
    if (!mismatch.empty()) source.refuse(mismatch);
    std::vector names{pairs[0][0], pairs[0][1]};
    for (const std::string& name : is_asked ? options_.variables : names_of(source.fields)) names.push_back(name);
    return names;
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
    if (has_several_winds_ && !input_.coefficients())
      input_.warn("there are several winds; choose one with --u and --v for its kinetic energy");
    for (const FieldVariable& variable : input_.variables()) {
      if (variable.fields() == 0)
        input_.source().refuse(variable.name + " has no fields: one of its dimensions is empty");
    }
  }

  using Measure = std::function<void(const View& coefficients, const View& by_degree)>;

  /// For each of the batch's spectra, the mean of a measure over the fields that are not skipped, if there are any.
  std::vector<std::vector<double>> means(const Batch& batch, Spectra& spectra, Progress& progress,
                                         const Measure& measure) const {
    const Index degrees = plan_.spectrum.truncation() + 1;
    const Index fields = input_.fields(batch.variables[0]);
    std::vector all(batch.variables.size(), std::vector<double>(degrees));
    Index skipped = 0;
    progress.for_each_slice(fields, std::ssize(all), [&](Index first, Index count) {
      spectra.read(batch, first, count);
      for (Index field = first; job_.is_root() && field < first + count; ++field)
        skipped += input_.is_skipped(batch, field) ? 1 : 0;
      std::vector<double> measured(count * degrees);
      for (std::size_t part = 0; part < all.size(); ++part) {
        measure(spectra[part].block(count), View(measured.data(), {count, degrees}));
        for (Index i = 0; i < count * degrees; ++i) all[part][i % degrees] += measured[i] / static_cast<double>(fields);
      }
    });
    const Index complete = job_.from_root([&] { return fields - skipped; });
    if (complete == 0) return {};
    for (std::vector<double>& mean : all) {
      for (double& value : mean) value *= static_cast<double>(fields) / static_cast<double>(complete);
      if (!std::ranges::all_of(mean, [](double value) { return std::isfinite(value); }))
        throw FileError(options_.inputs[0], input_.names()[batch.variables[0]] + " has values that overflow");
    }
    return all;
  }

  void measure_energy(Progress& progress) {
    const Batch wind{{0, 1}, !input_.coefficients()};
    std::string units = job_.from_root([&] { return wind_units(input_.variables()[0], input_.variables()[1]); });
    TransformPlan plan = plan_;
    if (!wind.is_wind) {
      plan.radius = input_.radius();
      if (!units.empty()) units = units == "s-1" ? "m s-1" : "m " + units;
    }
    auto sht = plan.on<VectorSHT>(input_);
    SpectralOperators operators(sht);
    Spectra spectra(job_, input_, sht, progress.slice());
    // Both parts have the same formula.
    const auto parts = means(wind, spectra, progress, [&](const View& coefficients, const View& energy) {
      operators.kinetic_energy_spectrum(coefficients, {}, energy);
    });
    if (parts.empty()) return;
    units = squared(units);
    energies_ = {{"kinetic_energy", units, {}}, {"rotational", units, parts[0]}, {"divergent", units, parts[1]}};
    std::ranges::transform(parts[0], parts[1], std::back_inserter(energies_[0].values), std::plus());
  }

  void measure_powers(Progress& progress) {
    const std::size_t first_scalar = has_wind_ ? 2 : 0;
    if (first_scalar == input_.names().size()) return;
    auto sht = plan_.on<RealSHT>(input_);
    SpectralOperators operators(sht);
    Spectra spectra(job_, input_, sht, progress.slice());
    for (std::size_t variable = first_scalar; variable < input_.names().size(); ++variable) {
      const std::string units =
          job_.from_root([&] { return squared(input_.variables()[variable].attributes.text("units")); });
      const auto mean = means({{variable}}, spectra, progress, [&](const View& coefficients, const View& power) {
        operators.power_spectrum(coefficients, power);
      });
      if (!mean.empty()) powers_.push_back({input_.names()[variable], units, mean[0]});
    }
  }

  void draw(PendingFile& plot) const {
    std::string title = std::filesystem::path(options_.inputs[0]).filename().string() +
                        (options_.inputs.size() > 1 ? " and others" : "") + ", T" +
                        std::to_string(plan_.spectrum.truncation());
    for (const auto& [dimension, index] : options_.at) title += ", " + dimension + " index " + std::to_string(index);
    std::ofstream file(plot.temporary());
    file << plot_spectra(title, energies_, powers_);
    file.close();
    if (!file) plot.fail(std::strerror(errno));
    plot.commit();
  }

  const Job& job_;
  const Options& options_;
  // Set while the input is opened.
  bool has_wind_ = false;
  bool has_several_winds_ = false;
  Input input_;
  TransformPlan plan_;
  std::vector<Series> energies_;
  std::vector<Series> powers_;
};

}  // namespace

void spectrum(const Job& job) { SpectrumCommand(job).run(); }

}  // namespace tesseral::cli
