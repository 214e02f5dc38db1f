#include <array>
#include <utility>

#include "field_arrays.hpp"
#include "routines.hpp"

namespace tesseral::ectrans {
namespace {

/// A spectral argument, its level sets, and its grid array. The winds may be in PGP instead.
struct SetNames {
  std::array<const char*, 2> spectra;
  const char* owners;
  const char* grid;
};

constexpr SetNames wind_names{{"PSPVOR", "PSPDIV"}, "KVSETUV", "PGPUV"};
constexpr std::array<SetNames, 4> scalar_names{{{{"PSPSCALAR"}, "KVSETSC", "PGP"},
                                                {{"PSPSC2"}, "KVSETSC2", "PGP2"},
                                                {{"PSPSC3A"}, "KVSETSC3A", "PGP3A"},
                                                {{"PSPSC3B"}, "KVSETSC3B", "PGP3B"}}};

/// One set's spectra, cut to what the call uses.
struct SetSpectra {
  Index fields() const { return leading.elements(); }

  SetNames names;
  std::vector<int> owners;
  Shape leading;  ///< [levels], or [variables, levels].
  std::array<View, 2> arrays{};
};

/// A call's arrays, as the library's field sets. Nothing is copied.
class Step {
 public:
  Step(Arguments& arguments, bool accumulates)
      : arguments_(arguments),
        resolution_(resolution_of(arguments)),
        blocks_(arguments, resolution_),
        accumulates_(accumulates) {
    if (arguments.logical("FSPGL_PROC")) stop("FSPGL_PROC is not supported");
    for (const char* name : {"PGPUV", "PGP3A", "PGP3B", "PGP2"}) {
      if (arguments.has(name) && arguments.has("PGP")) stop(name, " and PGP are both given");
    }
    winds_ = read_spectra(wind_names);
    for (const SetNames& names : scalar_names) {
      if (SetSpectra scalars = read_spectra(names); scalars.fields() > 0) scalars_.push_back(std::move(scalars));
    }
    list_sets();
  }

  void run(void (ModelSHT::*operation)(const std::vector<FieldSet>&, const Execution&)) {
    const bool is_regular = arguments_.logical("LDLATLON");
    if (!sets_.empty()) (resolution_.transform(arguments_.precision(), is_regular).*operation)(sets_, {});
  }

  void clear_spectra() const {
    const auto clear_set = [](const SetSpectra& set) {
      for (const View& array : set.arrays) {
        if (array.present()) clear(array);
      }
    };
    clear_set(winds_);
    std::ranges::for_each(scalars_, clear_set);
  }

 private:
  SetSpectra read_spectra(const SetNames& names) {
    const Machine& machine = resolution_.machine();
    const std::optional<Array> first = arguments_.array(names.spectra[0]);
    SetSpectra set{names, level_owners(arguments_, machine, names.owners, first ? first->view.shape()[-1] : 0), {}};
    set.leading = {std::ssize(set.owners)};
    const bool has_variables = std::string_view(names.grid).starts_with("PGP3") && !set.owners.empty();
    if (has_variables) set.leading = {arguments_.required_array(names.spectra[0]).view.shape()[0], set.leading[0]};
    const Index levels = std::ranges::count(set.owners, machine.level_set());
    const Index reals =
        2 *
        Layout::packed(spectrum_of(resolution_.truncation()), machine.wave_sets(), machine.wave_set()).block().count[0];
    for (std::size_t i = 0; i < 2 && names.spectra[i] != nullptr; ++i) {
      arguments_.accept({names.spectra[i]});
      if (levels > 0)
        set.arrays[i] = arguments_.required_array(names.spectra[i]).first(-1, levels).first(-2, reals).view;
    }
    if (!first && arguments_.has("PSPDIV") && names.spectra[1] != nullptr) stop("PSPDIV is given without PSPVOR");
    return set;
  }

  /// The next grid array of a set, as [blocks, ..., block length]. PGP has those of two sets.
  View next_array(const SetSpectra& set) {
    const char* name = &set == &winds_ && arguments_.has("PGP") ? "PGP" : set.names.grid;
    const Array array = blocks_.of(arguments_.required_array(name));
    Index& taken = taken_[name];
    const auto take = [&](Index count) { return array.part(1, std::exchange(taken, taken + count), count); };
    if (array.view.ndim() == 3) return take(set.fields()).view;
    const View variables = take(set.fields() / set.leading[-1]).first(2, set.leading[-1]).view;
    return set.leading.size() == 2 ? variables : variables.select(1, 0);
  }

  /// The grid arrays are taken in the order that PGP has them.
  void list_sets() {
    const bool has_winds = winds_.fields() > 0;
    const bool has_vorticity = arguments_.logical("LDVORGP");
    const bool has_divergence = arguments_.logical("LDDIVGP") || has_vorticity;
    const bool has_wind_derivatives = arguments_.logical("LDUVDER");
    const bool has_derivatives = arguments_.logical("LDSCDERS");
    const auto wind_array = [&](bool wanted) { return has_winds && wanted ? SetView(next_array(winds_)) : SetView(); };
    Winds winds{.vorticity = winds_.arrays[0],
                .divergence = winds_.arrays[1],
                .blocked = true,
                .owners = winds_.owners,
                .accumulates = accumulates_};
    winds.grid_vorticity = wind_array(has_vorticity);
    winds.grid_divergence = wind_array(has_divergence);
    winds.u = wind_array(true);
    winds.v = wind_array(true);
    std::vector<Scalars> scalars;
    scalars.reserve(scalars_.size());
    for (const SetSpectra& set : scalars_) {
      scalars.push_back({.coefficients = set.arrays[0],
                         .values = next_array(set),
                         .blocked = true,
                         .owners = set.owners,
                         .accumulates = accumulates_});
    }
    for (std::size_t i = 0; has_derivatives && i < scalars.size(); ++i) scalars[i].northward = next_array(scalars_[i]);
    winds.u_eastward = wind_array(has_wind_derivatives);
    winds.v_eastward = wind_array(has_wind_derivatives);
    for (std::size_t i = 0; has_derivatives && i < scalars.size(); ++i) scalars[i].eastward = next_array(scalars_[i]);
    if (has_winds) sets_.emplace_back(winds);
    sets_.insert(sets_.end(), scalars.begin(), scalars.end());
    arguments_.accept({"PGP"});
  }

  Arguments& arguments_;
  Resolution& resolution_;
  Blocks blocks_;
  bool accumulates_;
  SetSpectra winds_{};
  std::vector<SetSpectra> scalars_;
  std::map<std::string_view, Index> taken_;  ///< By grid array, the entries of its second dimension that are in use.
  std::vector<FieldSet> sets_;
};

/// A regular grid with its equator twice is a list of rings, and takes the plain sum.
Index highest_analyzed(const Grid& regular) {
  if (regular.kind() != GridKind::custom) return regular.max_exact_truncation();
  return std::min(regular.rings() / 2 - 1, (regular.longest_ring() - 1) / 2);
}

}  // namespace

void inv_trans(Arguments& arguments) { Step(arguments, false).run(&ModelSHT::synthesis); }

void dir_trans(Arguments& arguments) {
  const Resolution& resolution = resolution_of(arguments);
  const std::optional<Grid>& regular = resolution.settings().regular;
  if (arguments.logical("LDLATLON") && regular && resolution.truncation() > highest_analyzed(*regular))
    stop("LDLATLON is not supported above KSMAX = ", highest_analyzed(*regular), " on this grid, and KSMAX is ",
         resolution.truncation());
  Step(arguments, false).run(&ModelSHT::analysis);
}

void inv_transad(Arguments& arguments) { Step(arguments, true).run(&ModelSHT::adjoint_synthesis); }

void dir_transad(Arguments& arguments) {
  Step step(arguments, false);
  step.run(&ModelSHT::adjoint_analysis);
  step.clear_spectra();
}

}  // namespace tesseral::ectrans
