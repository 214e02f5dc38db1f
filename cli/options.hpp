#pragma once

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tesseral/tesseral.hpp"
#include "text.hpp"

namespace tesseral::cli {

/// Bad usage or bad input: exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct StoredGrid;

/// One --select.
struct Selection {
  std::string name;
  /// Each is a value, or a range such as "300/700".
  std::vector<std::string> values;
};

/// What the command line says. Each command has its own defaults for what is left out.
struct Options {
  bool runs(std::string_view one_suite) const { return suite == one_suite || suite == "all"; }

  std::string command;
  std::vector<std::string> inputs;
  std::string output;
  bool writes_grib = false;
  /// Without one, each message keeps its own.
  std::optional<int> grib_edition;
  std::vector<std::string> variables;
  std::string u;
  std::string v;
  std::string vorticity;
  std::string divergence;
  std::vector<std::pair<std::string, Index>> at;
  std::vector<Selection> selections;
  std::optional<double> fill;
  bool skip_incomplete = false;
  bool overwrite = false;
  bool keep_mask = false;
  bool keep_pole_rows = false;
  bool winds_as_scalars = false;
  std::optional<double> radius;
  /// That of the coefficients that are written.
  SpectrumOptions convention;
  std::string plot;
  std::optional<std::array<int, 2>> mesh;
  std::optional<Grid> grid;
  /// A classic reduced grid or a template file, which has to be looked up before `grid` is known.
  std::string grid_name;
  /// How such a file stores its grid. Only rank 0 has it.
  std::shared_ptr<const StoredGrid> grid_template;
  std::optional<Index> truncation;
  /// The degrees below it are removed.
  Index lowest_degree = 0;
  /// What the highest degree is multiplied by.
  std::optional<double> taper;
  std::optional<Index> max_order;
  std::optional<Index> fields;
  std::optional<Index> samples;
  std::optional<Index> features;
  std::optional<Index> hidden;
  std::optional<DType> dtype;
  std::optional<AnalysisMode> mode;
  std::optional<Index> iterations;
  Split split = Split::padded;
  SpectralLayout layout = SpectralLayout::rectangular;
  Ownership ownership = Ownership::blocks;
  LegendreMethod legendre = LegendreMethod::direct;
  bool winds = false;
  bool step = false;
  std::optional<Index> block_length;
  std::string device = "cpu";
  std::string instruction_set;
  std::string suite = "sht";
  int threads = 0;
  int repeats = 11;
  bool json = false;
  bool brief = false;
  bool csv = false;
  bool progress = false;
};

/// "2x3".
std::array<int, 2> parse_mesh(const std::string& typed);
/// "gauss:64x128", or "F32" for the same grid; "O32"; "H32" or "H32:nested"; "reduced:20,24,24,20"; or a spacing in
/// degrees, as "0.25" or "2.5/2". There is none for any other form.
std::optional<Grid> parse_grid(const std::string& typed);
/// The 320 of "N320".
std::optional<Index> parse_classic_grid(const std::string& typed);
/// "21", or the same as "T21", "TL21", "TQ21" or "TCo21".
Index parse_degree(const std::string& option, const std::string& typed);
/// "6-42": the lowest degree and the highest.
std::array<Index, 2> parse_band(const std::string& typed);
/// A grid kind's name, with '-' or '_'.
std::optional<GridKind> parse_grid_kind(const std::string& typed);
/// A whole number in decimal, at least `least`.
Index parse_count(const std::string& option, const std::string& typed, Index least);
/// A finite number.
double parse_real(const std::string& option, const std::string& typed);
/// "time=0".
std::pair<std::string, Index> parse_index(const std::string& typed);
/// "level=500,850" or "time=2020-01-01/2020-01-31".
Selection parse_selection(const std::string& typed);

/// The truncation and orders that the options ask for, by default the highest exact ones in an analysis on `grid`
/// in their mode, and at most `most`.
Spectrum spectrum_for(const Options& options, const Grid& grid, Index most = Spectrum::max_truncation);

/// The options' layout, or the nearest one that a convolution takes.
inline SpectralLayout convolution_layout(const Options& options) {
  return options.layout == SpectralLayout::rectangular ? options.layout : SpectralLayout::packed;
}

struct SyntheticCase {
  Grid grid;
  Spectrum spectrum;
  DType dtype;
  Index fields;
};

/// The case of `validate` and `bench`. Without options it is the reference case.
SyntheticCase synthetic_case(const Options& options);

}  // namespace tesseral::cli
