#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>
#include <iostream>
#include <regex>

#include "commands.hpp"

namespace tesseral::cli {
namespace {

constexpr const char* grid_forms =
    "a spacing in degrees such as 0.25; a Gaussian grid such as F320, O320 or N320; HEALPix as H128 or H128:nested; "
    "KIND:NLATxNLON with gauss, lobatto, equiangular or cell-centered; reduced:N,N,...; or a file with the grid";

constexpr const char* introduction =
    R"(Distributed spherical harmonic transforms. Run it alone or under mpirun. The commonest jobs:

  See what a GRIB, NetCDF or Zarr input holds:
    tesseral info era5.grib
  Put spectra and reduced grids on one grid, with u and v:
    tesseral regrid era5.grib fields.nc --grid 0.25
  Smooth one level and month:
    tesseral regrid z.nc smooth.nc --truncation T21 --select level=500 --select time=2020-01
  Get vorticity, divergence and their potentials:
    tesseral wind u.nc v.nc derived.nc
  Plot the kinetic energy by degree:
    tesseral spectrum uv.nc --select level=200 --plot spectrum.svg
)";

/// Adds options to one command.
class CommandBuilder {
 public:
  CommandBuilder(CLI::App& app, Options& options, const char* name, const char* summary, const char* example)
      : command_(*app.add_subcommand(name, summary)), options_(options) {
    command_.footer(std::string("Example:\n  ") + example);
    command_.callback([&options, name] { options.command = name; });
    choice("--device", "Where to compute [cpu]", {"cpu", "cuda", "auto"},
           [&options](const std::string& v) { options.device = v; });
    value("--threads", "N", "CPU threads on each rank [the rank's share of its CPUs]",
          [&options](const std::string& v) { options.threads = static_cast<int>(parse_count("--threads", v, 1)); });
    command_.add_option("--instruction-set", options.instruction_set, "CPU kernels, as `info` lists them [the best]");
    command_.add_flag("--json", options.json, "Print one JSON object");
  }

  CommandBuilder& distributed() {
    Options& options = options_;
    value("--mesh", "HxW", "The process grid [nearly square]",
          [&options](const std::string& v) { options.mesh = parse_mesh(v); });
    choice("--split", "How axes are divided among ranks [padded]", {"padded", "balanced"},
           [&options](const std::string& v) { options.split = v == "padded" ? Split::padded : Split::balanced; });
    return choice("--dtype", "Precision [f64 for files, otherwise f32]", {"f32", "f64"},
                  [&options](const std::string& v) { options.dtype = v == "f32" ? DType::f32 : DType::f64; });
  }

  CommandBuilder& grid() {
    return value("--grid", "GRID", grid_forms, [&options = options_](const std::string& v) {
      options.grid = parse_grid(v);
      if (options.grid) return;
      std::error_code ignored;
      if (!parse_classic_grid(v) && !std::filesystem::exists(v, ignored))
        throw InputError("--grid is \"" + v + "\"; it must be " + grid_forms);
      options.grid_name = v;
    });
  }

  CommandBuilder& band() {
    value("--band", "LOW-HIGH", "Keep only these degrees, both included", [&options = options_](const std::string& v) {
      const auto [lowest, highest] = parse_band(v);
      options.lowest_degree = lowest;
      options.truncation = highest;
    });
    command_.get_option("--band")->excludes("--truncation");
    return value("--taper", "FACTOR",
                 "Damp degree l by exp(-K (l (l + 1))^2), down to this factor at the truncation; 0.1 is usual",
                 [&options = options_](const std::string& v) {
                   const double factor = parse_real("--taper", v);
                   if (factor <= 0 || factor > 1)
                     throw InputError("--taper is \"" + v + "\"; it must be above 0 and at most 1");
                   options.taper = factor;
                 });
  }

  CommandBuilder& spectrum() {
    value("--truncation", "N", "The highest degree, as 21 or T21 [the highest exact one]",
          [&options = options_](const std::string& v) { options.truncation = parse_degree("--truncation", v); });
    count("--max-order", "The highest order [the truncation]", options_.max_order, 0);
    return choice("--mode", "exact refuses a truncation that the grid cannot carry [exact]", {"exact", "quadrature"},
                  [&options = options_](const std::string& v) {
                    options.mode = v == "exact" ? AnalysisMode::exact : AnalysisMode::quadrature;
                  });
  }

  CommandBuilder& fields() {
    command_.add_flag("--winds", options_.winds, "Transform pairs of wind components, in place of scalars");
    command_.add_flag("--step", options_.step, "Transform a model's whole step, with --fields levels")
        ->excludes("--winds");
    count("--block-length", "The points in a block of that step's grid arrays [32]", options_.block_length, 1);
    choice("--ownership", "Who owns which points [blocks]", {"blocks", "equal-regions"},
           [&options = options_](const std::string& v) {
             options.ownership = v == "blocks" ? Ownership::blocks : Ownership::equal_regions;
           });
    count("--iterations", "With --mode quadrature, how often analysis is refined, as in healpy [0]",
          options_.iterations, 0);
    choice("--legendre", "How the CPU takes the Legendre sums [direct]", {"direct", "butterfly"},
           [&options = options_](const std::string& v) {
             options.legendre = v == "direct" ? LegendreMethod::direct : LegendreMethod::butterfly;
           });
    choice("--layout", "How coefficients are stored [rectangular]", {"rectangular", "packed", "packed-by-level"},
           [&options = options_](const std::string& v) {
             options.layout = v == "rectangular"
                                  ? SpectralLayout::rectangular
                                  : (v == "packed" ? SpectralLayout::packed : SpectralLayout::packed_by_level);
           });
    return count("--fields", "The number of fields, or of wind pairs [8]", options_.fields, 1);
  }

  CommandBuilder& layers() {
    count("--samples", "Samples through the layers [4096]", options_.samples, 1);
    count("--features", "The column layer's inputs [1024]", options_.features, 1);
    return count("--hidden", "The column layer's outputs [4096]", options_.hidden, 1);
  }

  CommandBuilder& repeats() {
    return value("--repeats", "N", "Timed calls of each operation [11]", [&options = options_](const std::string& v) {
      options.repeats = static_cast<int>(parse_count("--repeats", v, 1));
    });
  }

  CommandBuilder& suite() {
    return choice("--suite", "The transform, the spectral convolution, the linear layers or all [sht]",
                  {"sht", "convolution", "linear", "all"},
                  [&options = options_](const std::string& v) { options.suite = v; });
  }

  /// The last of the files is the output, if the command `writes` one.
  CommandBuilder& reads(const char* name, const char* meaning, bool required, const char* writes = nullptr) {
    const Setter add = [&options = options_](const std::string& path) { options.inputs.push_back(path); };
    command_.add_option_function(name, add, std::string(meaning) + "; there may be several")->required(required);
    if (writes != nullptr) {
      command_.add_option_function("OUT", add, writes)->required();
      overwrites();
    }
    repeated("--select", "DIMENSION=VALUES",
             "Take only these entries, as in level=500,850 or time=2020-01-01/2020-01-31; may be repeated",
             [&options = options_](const std::string& v) {
               const Selection added = parse_selection(v);
               const auto earlier = std::ranges::find(options.selections, added.name, &Selection::name);
               if (earlier == options.selections.end()) {
                 options.selections.push_back(added);
               } else {
                 earlier->values.insert(earlier->values.end(), added.values.begin(), added.values.end());
               }
             });
    const auto add_all = [add](const std::vector<std::string>& paths) { std::ranges::for_each(paths, add); };
    command_.add_option_function<std::vector<std::string>>("MORE", add_all)->group("");
    return *this;
  }

  CommandBuilder& variables() {
    return repeated("--var", "NAMES", "Variables to take, with commas between them; may be repeated [all]",
                    [&options = options_](const std::string& v) { options.variables.push_back(composed(v)); });
  }

  CommandBuilder& gaps() {
    value("--fill", "VALUE", "What missing values become [they are refused]",
          [&options = options_](const std::string& v) { options.fill = parse_real("--fill", v); });
    command_.add_flag("--skip-incomplete", options_.skip_incomplete, "Leave out the fields that have missing values")
        ->excludes("--fill");
    return *this;
  }

  CommandBuilder& mask() {
    command_.add_flag("--keep-mask", options_.keep_mask, "Make the filled points missing again, on an unchanged grid")
        ->needs("--fill");
    return *this;
  }

  CommandBuilder& convention() {
    return choice("--preset", "Write the coefficients as ecTrans, CDO and GRIB do [orthonormal, with the phase]",
                  {"ecmwf"},
                  [&options = options_](const std::string&) { options.convention = SpectrumOptions::ecmwf(); });
  }

  CommandBuilder& streams() {
    command_.add_flag("--progress", options_.progress, "Show the progress, even without a terminal");
    return *this;
  }

  CommandBuilder& brief() {
    command_.add_flag("--brief", options_.brief, "Print a line for each group of checks, and failed checks in full");
    return *this;
  }

  CommandBuilder& components() {
    pair("--u", options_.u, "The eastward wind [by standard or usual name]", "--v", options_.v, "The northward wind");
    command_.add_flag("--keep-pole-rows", options_.keep_pole_rows,
                      "Keep a wind's pole rows even if they are impossible");
    return *this;
  }

  CommandBuilder& vorticity() {
    pair("--vorticity", options_.vorticity, "The vorticity, in place of the components [by standard or usual name]",
         "--divergence", options_.divergence, "The divergence")
        ->excludes("--u");
    return *this;
  }

  CommandBuilder& scalar_winds() {
    command_
        .add_flag("--winds-as-scalars", options_.winds_as_scalars,
                  "Take the components of vectors as scalars, which is wrong near the poles")
        ->excludes("--u");
    return *this;
  }

  CommandBuilder& radius() {
    return value("--radius", "METRES", "The sphere's radius [the file's, or 6371000]",
                 [&options = options_](const std::string& v) { options.radius = parse_real("--radius", v); });
  }

  CommandBuilder& tabulates() {
    repeated("--at", "DIMENSION=INDEX",
             "One index, from 0, of a leading dimension; may be repeated [the mean over all]",
             [&options = options_](const std::string& v) { options.at.push_back(parse_index(v)); });
    command_.add_flag("--csv", options_.csv, "Print comma-separated values")->excludes("--json");
    command_.add_option("--plot", options_.plot, "Also draw a log-log plot")->type_name("OUT.svg");
    overwrites();
    return *this;
  }

 private:
  void overwrites() { command_.add_flag("--overwrite", options_.overwrite, "Replace an output that exists"); }

  using Setter = std::function<void(const std::string&)>;

  CommandBuilder& value(const char* name, const char* form, const char* meaning, const Setter& set) {
    command_.add_option_function<std::string>(name, set, meaning)->type_name(form);
    return *this;
  }

  CommandBuilder& repeated(const char* name, const char* form, const char* meaning, const Setter& add) {
    const auto add_all = [add](const std::vector<std::string>& all) { std::ranges::for_each(all, add); };
    command_.add_option_function<std::vector<std::string>>(name, add_all, meaning)
        ->type_name(form)
        ->allow_extra_args(false);
    return *this;
  }

  /// Two options that name variables, and go together. Returns the first.
  CLI::Option* pair(const char* first, std::string& first_target, const char* first_meaning, const char* second,
                    std::string& second_target, const char* second_meaning) {
    CLI::Option* option =
        command_.add_option(first, first_target, first_meaning)->type_name("NAME")->transform(composed);
    return option->needs(command_.add_option(second, second_target, second_meaning)
                             ->type_name("NAME")
                             ->transform(composed)
                             ->needs(option));
  }

  CommandBuilder& count(const char* name, const char* meaning, std::optional<Index>& target, Index least) {
    return value(name, "N", meaning,
                 [name, &target, least](const std::string& v) { target = parse_count(name, v, least); });
  }

  CommandBuilder& choice(const char* name, const char* meaning, const std::vector<std::string>& words,
                         const Setter& set) {
    command_.add_option_function<std::string>(name, set, meaning)
        ->type_name("")
        ->transform(CLI::IsMember(words, CLI::ignore_case));
    return *this;
  }

  CLI::App& command_;
  Options& options_;
};

/// Other programs would take the output for what its name says.
void choose_output_format(Options& options) {
  static const std::regex grib(R"(\.(?:gri?b([12]?)|gb(2))$)");
  static const std::regex other_formats(
      R"(\.(zarr|csv|tsv|txt|json|svg|png|pdf|tiff?|np[yz]|parquet|safetensors|zip|gz|bz2|xz|zst)/*$)");
  const std::string name = lower_case(options.output);
  std::smatch ending;
  if (std::regex_search(name, ending, other_formats))
    throw InputError(options.output + " is named as a ." + ending.str(1) +
                     " file, and outputs are NetCDF or GRIB; name it .nc");
  options.writes_grib = std::regex_search(name, ending, grib);
  if (const std::string edition = ending.str(1) + ending.str(2); !edition.empty())
    options.grib_edition = std::stoi(edition);
}

}  // namespace

std::optional<Options> parse_command_line(int argc, char** argv, bool prints) {
  Options options;
  CLI::App app(introduction, "tesseral");
  app.set_version_flag("--version", version());
  app.require_subcommand(0, 1);
  CommandBuilder(app, options, "validate",
                 "Check distributed results and gradients against serial runs and direct sums",
                 "mpirun -n 4 tesseral validate --mesh 2x2")
      .distributed()
      .grid()
      .spectrum()
      .fields()
      .suite()
      .brief()
      .reads("FILE", "fields to use in place of random ones", false)
      .variables()
      .gaps();
  CommandBuilder(app, options, "bench", "Time the operations, by stage",
                 "tesseral bench --grid F320 --fields 64 --threads 1")
      .distributed()
      .grid()
      .spectrum()
      .fields()
      .layers()
      .repeats()
      .suite();
  CommandBuilder(app, options, "analyze", "Turn fields into coefficients",
                 "tesseral analyze uv300.nc spectral.nc --truncation 42")
      .distributed()
      .spectrum()
      .reads("IN", "Fields on a global grid", true, "The coefficient file to write")
      .convention()
      .variables()
      .components()
      .scalar_winds()
      .gaps()
      .streams();
  CommandBuilder(app, options, "synthesize", "Turn coefficients into fields",
                 "tesseral synthesize spectral.nc fields.nc --grid equiangular:181x360")
      .distributed()
      .grid()
      .reads("IN", "A file that `analyze` wrote, or spherical harmonics in GRIB", true, "The file of fields to write")
      .variables()
      .gaps()
      .streams();
  CommandBuilder(app, options, "regrid", "Truncate fields, or move them to another grid",
                 "tesseral regrid hgt.nc smooth.nc --truncation 21 --grid F32")
      .distributed()
      .grid()
      .spectrum()
      .band()
      .radius()
      .reads("IN", "Fields on global grids, or coefficients", true, "The file of fields to write, as .nc or .grib")
      .variables()
      .components()
      .scalar_winds()
      .gaps()
      .mask()
      .streams();
  CommandBuilder(app, options, "wind", "Turn winds into vorticity, divergence, streamfunction and velocity potential",
                 "tesseral wind uv300.nc derived.nc --u U --v V")
      .distributed()
      .grid()
      .spectrum()
      .band()
      .reads("IN", "Winds on a global grid, or their vorticity and divergence", true, "The file of fields to write")
      .components()
      .vorticity()
      .radius()
      .gaps()
      .mask()
      .streams();
  CommandBuilder(app, options, "spectrum",
                 "Show the kinetic energy of a wind, and the power of other fields, by degree",
                 "tesseral spectrum uv300.nc --select time=1 --plot spectrum.svg")
      .distributed()
      .spectrum()
      .reads("IN", "Fields on a global grid, or a file that `analyze` wrote", true)
      .variables()
      .components()
      .radius()
      .gaps()
      .streams()
      .tabulates();
  CommandBuilder(app, options, "info", "Show the build and the machine, or the grid of a file",
                 "tesseral info uv300.nc")
      .reads("FILE", "A NetCDF or GRIB file, or a Zarr store", false)
      .variables();
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (prints) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  if (options.command.empty())
    throw InputError(
        "a command is required: validate, bench, analyze, synthesize, regrid, wind, spectrum or info; see --help");
  if (app.get_subcommand(options.command)->get_option_no_throw("OUT") != nullptr) {
    options.output = options.inputs.back();
    options.inputs.pop_back();
    if (options.output.empty()) throw InputError("the output's name is empty");
    choose_output_format(options);
  }
  if (options.inputs == std::vector<std::string>{""} && options.output.empty() && options.command != "spectrum")
    options.inputs.clear();
  if (options.inputs.empty() && !options.variables.empty())
    throw InputError("--var needs a FILE to take the variable from");
  if (options.command == "validate" && !options.inputs.empty() && (options.grid || !options.grid_name.empty()))
    throw InputError("--grid cannot be used with FILE, whose grid is taken");
  if (options.winds && !options.inputs.empty()) throw InputError("--winds takes no FILE");
  if (options.step && !options.inputs.empty()) throw InputError("--step takes no FILE");
  if (options.u != options.v ? options.u.empty() || options.v.empty() : !options.u.empty())
    throw InputError("--u and --v must name two different variables");
  if (!options.vorticity.empty() && options.vorticity == options.divergence)
    throw InputError("--vorticity and --divergence must name two different variables");
  if (!options.plot.empty() && !lower_case(options.plot).ends_with(".svg"))
    throw InputError("--plot is \"" + options.plot + "\"; the plot is an SVG, so its name must end in .svg");
  // Nothing is analyzed, so any grid will do.
  if (options.command == "synthesize") options.mode = AnalysisMode::quadrature;
  if (!options.runs("sht") && !options.inputs.empty()) throw InputError("--suite " + options.suite + " takes no FILE");
  const auto refuse_unused = [&](std::initializer_list<const char*> names, const char* cause) {
    for (const char* name : names) {
      const CLI::Option* option = app.get_subcommand(options.command)->get_option_no_throw(name);
      if (option != nullptr && option->count() > 0) throw InputError(std::string(name) + " has no effect " + cause);
    }
  };
  if (!options.runs("linear")) refuse_unused({"--samples", "--features", "--hidden"}, "without --suite linear or all");
  if (options.suite == "linear")
    refuse_unused({"--grid", "--truncation", "--max-order", "--mode", "--winds", "--layout", "--fields", "--step",
                   "--ownership", "--legendre", "--iterations"},
                  "with --suite linear");
  if (options.suite == "convolution") refuse_unused({"--winds", "--step"}, "with --suite convolution");
  if (options.suite == "convolution" && options.command == "validate")
    refuse_unused({"--grid", "--truncation", "--max-order", "--mode", "--fields", "--legendre", "--iterations"},
                  "with --suite convolution, which has sizes of its own");
  if (!options.step) refuse_unused({"--block-length"}, "without --step");
  if (options.inputs.empty()) refuse_unused({"--fill", "--skip-incomplete", "--select"}, "without a FILE");
  return options;
}

}  // namespace tesseral::cli
