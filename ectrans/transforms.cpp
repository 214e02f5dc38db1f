#include <array>
#include <functional>
#include <utility>

#include "device_arrays.hpp"
#include "field_arrays.hpp"
#include "fourier_procedure.hpp"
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

/// A call's arrays, as the library's field sets.
class Step {
 public:
  Step(Arguments& arguments, Rings rings, bool accumulates)
      : arguments_(arguments),
        resolution_(resolution_of(arguments)),
        blocks_(arguments, resolution_),
        rings_(rings),
        accumulates_(accumulates) {
    arguments.accept({"LPGP_ON_GPU"});
    for (const char* name : {"PGPUV", "PGP3A", "PGP3B", "PGP2"}) {
      if (arguments.has(name) && arguments.has("PGP")) stop(name, " and PGP are both given");
    }
    // Ranks without spectra must take part in making the transform.
    if (rings == Rings::resolved) resolved_layout();
    winds_ = read_spectra(wind_names);
    for (const SetNames& names : scalar_names) {
      if (SetSpectra scalars = read_spectra(names); scalars.fields() > 0) scalars_.push_back(std::move(scalars));
    }
    list_sets();
  }

  using Way = detail::HostBatches::Way;

  void run(Way way, void (ModelSHT::*operation)(const std::vector<FieldSet>&, const Execution&)) {
    run(way, true, std::mem_fn(operation));
  }

  void synthesize_through(Arguments::Procedure procedure) {
    const FourierProcedure called(procedure, resolution_, arguments_.library().precision, own_fields_);
    run(Way::to_grid, false, [&](ModelSHT& transform, const std::vector<FieldSet>& sets, const Execution& execution) {
      detail::synthesis_with_visitor(transform, sets, called.visitor(), execution);
    });
  }

  /// After an analysis on Rings::resolved. What the grid does not resolve becomes zero.
  void extend_spectra() {
    const Machine& machine = resolution_.machine();
    const auto wanted = own_layout(machine, resolution_.truncation()).orders();
    for (const auto& [found, given] : cut_spectra_) {
      clear(given);
      // A rank holds the same orders at any truncation.
      auto whole = wanted.begin();
      for (const OrderRun& run : resolved_layout().orders())
        copy(found.slice(-2, 2 * run.offset, 2 * run.count), given.slice(-2, 2 * whole++->offset, 2 * run.count));
    }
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
  template <class Operation>
  void run(Way way, bool may_cut, const Operation& operation) {
    if (sets_.empty()) return;
    ModelSHT& transform = resolution_.transform(arguments_.library(), rings_);
    if (!arguments_.library().is_on_gpu) return operation(transform, sets_, Execution());
    resolution_.machine().gpus().batches.run(
        transform, way, sets_, may_cut,
        [&](const std::vector<FieldSet>& sets, const Execution& execution) { operation(transform, sets, execution); });
  }

  const Layout& resolved_layout() { return resolution_.transform(arguments_.library(), rings_).coefficient_layout(); }

  /// Where the transform's spectra take the place of the caller's.
  View cut_to_resolved(const View& given) {
    Shape shape = given.shape();
    shape[-2] = 2 * resolved_layout().block().count[0];
    if (shape == given.shape()) return given;
    return cut_spectra_.emplace_back(copies_.emplace_back(shape, given.dtype()).view(), given).first;
  }

  SetSpectra read_spectra(const SetNames& names) {
    const Machine& machine = resolution_.machine();
    const std::optional<Array> first = arguments_.array(names.spectra[0]);
    SetSpectra set{names, level_owners(arguments_, machine, names.owners, first ? first->view.shape()[-1] : 0), {}};
    set.leading = {std::ssize(set.owners)};
    const bool has_variables = std::string_view(names.grid).starts_with("PGP3") && !set.owners.empty();
    if (has_variables) set.leading = {arguments_.required_array(names.spectra[0]).view.shape()[0], set.leading[0]};
    const Index levels = std::ranges::count(set.owners, machine.level_set());
    const Index reals = 2 * own_layout(machine, resolution_.truncation()).block().count[0];
    for (std::size_t i = 0; i < 2 && names.spectra[i] != nullptr; ++i) {
      arguments_.accept({names.spectra[i]});
      if (levels > 0)
        set.arrays[i] = locate_spectra(arguments_, machine, names.spectra[i]).first(-1, levels).first(-2, reals).view;
      if (levels > 0 && rings_ == Rings::resolved) set.arrays[i] = cut_to_resolved(set.arrays[i]);
    }
    if (!first && arguments_.has("PSPDIV") && names.spectra[1] != nullptr) stop("PSPDIV is given without PSPVOR");
    return set;
  }

  /// The next grid array of a set, as [blocks, ..., block length].
  View next_array(const SetSpectra& set) {
    return rings_ == Rings::resolved ? without_second_equator(next_given_array(set)) : next_given_array(set);
  }

  /// A copy in one block.
  View without_second_equator(const View& blocked) {
    const auto [first, count] = resolution_.first_and_count_on_second_equator();
    if (count == 0) return blocked;
    const Index points = resolution_.own_points() - count;
    Shape shape = blocked.shape();
    shape[0] = points > 0 ? 1 : 0;
    shape[-1] = std::max<Index>(1, points);
    const View kept = copies_.emplace_back(shape, blocked.dtype(), blocked.device()).view();
    if (points == 0) return kept;
    const auto take = [](const View& in_blocks, const View& in_row) { copy(in_blocks, in_row); };
    detail::pair_blocks(blocked, 0, kept.select(0, 0).slice(-1, 0, first), take);
    detail::pair_blocks(blocked, first + count, kept.select(0, 0).slice(-1, first, points - first), take);
    return kept;
  }

  int count_own(const SetSpectra& set) const {
    return set.arrays[0].present() ? static_cast<int>(set.fields() / set.leading[-1] * set.arrays[0].shape()[-1]) : 0;
  }

  /// PGP has the arrays of two sets.
  View next_given_array(const SetSpectra& set) {
    const char* name = &set == &winds_ && arguments_.has("PGP") ? "PGP" : set.names.grid;
    const Array array = blocks_.of(locate_grid(arguments_, resolution_.machine(), name));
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
    own_fields_.winds = count_own(winds_);
    own_fields_.before_winds = own_fields_.winds * ((has_vorticity ? 1 : 0) + (has_divergence ? 1 : 0));
    for (const SetSpectra& set : scalars_) own_fields_.scalars += count_own(set);
    own_fields_.northward = has_derivatives ? own_fields_.scalars : 0;
    if (has_winds) sets_.emplace_back(winds);
    sets_.insert(sets_.end(), scalars.begin(), scalars.end());
    arguments_.accept({"PGP"});
  }

  Arguments& arguments_;
  Resolution& resolution_;
  Blocks blocks_;
  Rings rings_;
  bool accumulates_;
  SetSpectra winds_{};
  std::vector<SetSpectra> scalars_;
  std::map<std::string_view, Index> taken_;  ///< By grid array, the entries of its second dimension that are in use.
  std::vector<Tensor> copies_;
  std::vector<std::pair<View, View>> cut_spectra_;  ///< The transform's, and the caller's.
  std::vector<FieldSet> sets_;
  FourierProcedure::Fields own_fields_;
};

Rings rings_of(Arguments& arguments) { return arguments.logical("LDLATLON") ? Rings::regular : Rings::gauss; }

/// Whether the regular rings as they are give an exact analysis. With its equator twice, a grid takes the plain sum.
bool is_exact_as_given(const Resolution& resolution) {
  const Grid& grid = resolution.regular_grid();
  if (grid.kind() != GridKind::custom) return resolution.truncation() <= grid.max_exact_truncation();
  return resolution.truncation() <= std::min(grid.rings() / 2 - 1, (grid.longest_ring() - 1) / 2);
}

}  // namespace

void inv_trans(Arguments& arguments) {
  const Arguments::Procedure procedure = arguments.procedure("FSPGL_PROC");
  if (procedure != nullptr && rings_of(arguments) != Rings::gauss) stop("FSPGL_PROC is not supported with LDLATLON");
  Step step(arguments, rings_of(arguments), false);
  if (procedure != nullptr) return step.synthesize_through(procedure);
  step.run(Step::Way::to_grid, &ModelSHT::synthesis);
}

void dir_trans(Arguments& arguments) {
  const bool is_cut = rings_of(arguments) == Rings::regular && !is_exact_as_given(resolution_of(arguments));
  Step step(arguments, is_cut ? Rings::resolved : rings_of(arguments), false);
  step.run(Step::Way::to_spectra, &ModelSHT::analysis);
  if (is_cut) step.extend_spectra();
}

void inv_transad(Arguments& arguments) {
  // ecTrans never calls it here.
  arguments.accept({"FSPGL_PROC"});
  Step(arguments, rings_of(arguments), true).run(Step::Way::to_spectra, &ModelSHT::adjoint_synthesis);
}

void dir_transad(Arguments& arguments) {
  if (rings_of(arguments) == Rings::regular && !is_exact_as_given(resolution_of(arguments)))
    stop("it is not supported on this regular grid at KSMAX = ", resolution_of(arguments).truncation());
  Step step(arguments, rings_of(arguments), false);
  step.run(Step::Way::to_grid, &ModelSHT::adjoint_analysis);
  step.clear_spectra();
}

}  // namespace tesseral::ectrans
