// The spectrum command: power and kinetic energy by degree, as means over the leading dimensions.

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>

#include "commands.hpp"
#include "files/coefficient_file.hpp"
#include "files/grid_file.hpp"
#include "files/json_forms.hpp"
#include "files/progress.hpp"
#include "files/slices.hpp"
#include "files/spectrum_plot.hpp"
#include "files/wind_pair.hpp"

namespace tesseral::cli {
namespace {

std::string squared(const std::string& units) {
  if (units.empty()) return {};
  return units == "m s-1" ? "m2 s-2" : "(" + units + ")2";
}

std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string tabulate(const std::vector<Series>& columns, bool as_csv) {
  const auto cell = [&](const std::string& text) {
    return as_csv ? "," + csv_cell(text) : formatted("  %16s", text.c_str());
  };
  std::string table = "degree";
  for (const Series& column : columns) table += cell(column.name);
  for (std::size_t l = 0; l < columns[0].values.size(); ++l) {
    table += formatted(as_csv ? "\n%zu" : "\n%6zu", l);
    for (const Series& column : columns) table += cell(formatted(as_csv ? "%.17g" : "%.9e", column.values[l]));
  }
  if (as_csv) return table + '\n';
  table += "\n   sum";
  for (const Series& column : columns)
    table += cell(formatted("%.9e", std::accumulate(column.values.begin(), column.values.end(), 0.0)));
  table += "\n units";
  for (const Series& column : columns) table += cell(column.units.empty() ? "unknown" : column.units);
  return table + '\n';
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
        input_(job, Input::Contents::either, [this](const NetcdfFile& file) { return choose(file); }),
        mesh_(job.mesh()),
        spectrum_(input_.spectrum().value_or(spectrum_for(options_, input_.grid()))),
        slice_(slice_size(input_, spectrum_, input_.grid())) {}

  void run() {
    std::optional<PendingFile> plot;
    has_winds_ = job_.from_root([&] {
      check_request();
      if (!options_.plot.empty()) plot.emplace(options_.plot, options_.input);
      return has_winds_;
    });
    {
      Progress progress(job_, slice_, input_.total_fields() - (has_winds_ ? input_.fields(1) : 0));
      if (has_winds_) measure_energy(progress);
      measure_powers(progress);
    }
    job_.on_root([&] {
      if (plot) draw(*plot);
    });
    std::vector<Series> columns = energies_;
    columns.insert(columns.end(), powers_.begin(), powers_.end());
    std::vector<Index> degrees(spectrum_.truncation() + 1);
    std::iota(degrees.begin(), degrees.end(), 0);
    job_.print({{"grid", cli::to_json(input_.grid())},
                {"spectrum", cli::to_json(spectrum_)},
                {"degree", degrees},
                {"energy", to_json(energies_)},
                {"power", to_json(powers_)}},
               tabulate(columns, options_.csv), input_.warnings());
  }

 private:
  /// A wind's components come first.
  std::vector<std::string> choose(const NetcdfFile& file) {
    if (is_coefficient_file(file)) {
      if (!options_.u.empty() || options_.truncation || options_.max_order)
        file.refuse("it holds coefficients, which take no --u, --v, --truncation or --max-order");
      return options_.variables;
    }
    const std::vector<FieldVariable> fields = find_fields(file);
    const bool is_asked = !options_.u.empty();
    const std::size_t pairs = is_asked || !options_.variables.empty() ? 0 : find_winds(file, fields).size();
    has_winds_ = is_asked || pairs == 1;
    has_several_winds_ = pairs > 1;
    if (!has_winds_) return options_.variables;
    const auto [u, v] = choose_winds(file, options_);
    std::vector names{u, v};
    for (const std::string& name : is_asked ? options_.variables : names_of(fields)) names.push_back(name);
    return names;
  }

  void check_request() {
    if (has_several_winds_) input_.warn("there are several winds; choose one with --u and --v for its kinetic energy");
    for (const FieldVariable& variable : input_.variables()) {
      if (variable.fields() == 0)
        input_.file().refuse(variable.name() + " has no fields: one of its dimensions is empty");
    }
  }

  /// Adds a slice's spectra to a mean over `fields` fields.
  void add(Series& mean, Index count, Index fields, const std::function<void(const View&)>& measure) const {
    const Index degrees = spectrum_.truncation() + 1;
    std::vector<double> spectra(count * degrees);
    measure(View(spectra.data(), {count, degrees}));
    mean.values.resize(degrees);
    for (Index i = 0; i < count * degrees; ++i) mean.values[i % degrees] += spectra[i] / static_cast<double>(fields);
    if (!std::ranges::all_of(mean.values, [](double value) { return std::isfinite(value); }))
      throw InputError(options_.input + ": " + mean.name + " has values that overflow");
  }

  void measure_energy(Progress& progress) {
    const std::string units = job_.from_root(
        [&] { return squared(wind_units(input_.file(), input_.variables()[0], input_.variables()[1])); });
    energies_ = {{"kinetic_energy", units, {}}, {"rotational", units, {}}, {"divergent", units, {}}};
    auto sht = file_transform<VectorSHT>(job_, mesh_, input_.grid(), spectrum_, SpectralLayout::packed);
    SpectralOperators operators(sht);
    WindSlice winds(job_, sht, slice_);
    progress.for_each_slice(input_.fields(0), [&](Index first, Index count) {
      const std::array<View, 2> spectra = winds.analyze(input_, first, count);
      for (const int part : {0, 1}) {
        // Both parts have the same formula.
        add(energies_[1 + part], count, input_.fields(0),
            [&](const View& energy) { operators.kinetic_energy_spectrum(spectra[part], {}, energy); });
      }
    });
    std::ranges::transform(energies_[1].values, energies_[2].values, std::back_inserter(energies_[0].values),
                           std::plus());
  }

  void measure_powers(Progress& progress) {
    const std::size_t first_scalar = has_winds_ ? 2 : 0;
    if (first_scalar == input_.names().size()) return;
    const bool is_analyzed = input_.spectrum().has_value();
    // Coefficients need a transform only for its layout.
    auto sht = is_analyzed ? RealSHT(mesh_, Grid::gauss(1, 1), spectrum_,
                                     {.dtype = options_.dtype.value_or(DType::f64), .mode = AnalysisMode::quadrature})
                           : file_transform<RealSHT>(job_, mesh_, input_.grid(), spectrum_, SpectralLayout::packed);
    SpectralOperators operators(sht);
    Slice fields(job_, sht, Layout::Space::grid, slice_);
    Slice coefficients(job_, sht, Layout::Space::coefficients, slice_);
    for (std::size_t variable = first_scalar; variable < input_.names().size(); ++variable) {
      const std::string units = job_.from_root(
          [&] { return squared(input_.file().text_attribute(input_.variables()[variable].variable().id, "units")); });
      Series& mean = powers_.emplace_back(Series{input_.names()[variable], units, {}});
      progress.for_each_slice(input_.fields(variable), [&](Index first, Index count) {
        const View given = (is_analyzed ? coefficients : fields).read(input_, variable, first, count);
        if (!is_analyzed) sht.analysis(given, coefficients.block(count));
        add(mean, count, input_.fields(variable),
            [&](const View& power) { operators.power_spectrum(coefficients.block(count), power); });
      });
    }
  }

  void draw(PendingFile& plot) const {
    std::string title =
        std::filesystem::path(options_.input).filename().string() + ", T" + std::to_string(spectrum_.truncation());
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
  bool has_winds_ = false;
  bool has_several_winds_ = false;
  Input input_;
  Mesh mesh_;
  Spectrum spectrum_;
  Index slice_;
  std::vector<Series> energies_;
  std::vector<Series> powers_;
};

}  // namespace

void spectrum(const Job& job) { SpectrumCommand(job).run(); }

}  // namespace tesseral::cli
