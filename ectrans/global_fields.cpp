#include <map>

#include "field_arrays.hpp"
#include "routines.hpp"
#include "tesseral/scatter.hpp"

// Each field is whole on one rank, its root, which keeps its own whole fields one after another.

namespace tesseral::ectrans {
namespace {

enum class Way { distribute, gather };

/// Places at equal distances.
struct Places {
  /// Whether `next` can follow `count` of them.
  bool admits(Index next, Index count) const { return count == 1 || next == first + count * step; }
  View of(const View& array, int dim, Index count) const {
    const View start = array.slice(dim, first, 1);
    Shape shape = array.shape();
    Shape strides = array.strides();
    shape[dim] = count;
    strides[dim] *= step;
    return {start.data(), array.dtype(), shape, strides};
  }

  Index first;
  Index step = 1;
};

/// Fields with one root and one level set, which are one view at either end.
struct Batch {
  Index count;
  int root;
  int owner;
  Places whole;  ///< Among the root's fields.
  Places own;    ///< Among the level set's.
};

class Roots {
 public:
  Roots(Arguments& arguments, Way way, const Machine& machine)
      : machine_(machine),
        fields_(arguments.integer(way == Way::distribute ? "KFDISTG" : "KFGATHG", 0, 0, INT_MAX)),
        roots_(*arguments.indices(way == Way::distribute ? "KFROM" : "KTO", machine.ranks(), fields_)) {}

  Index fields() const { return fields_; }
  Index whole_fields() const { return std::ranges::count(roots_, machine_.rank()); }

  std::vector<Batch> batches(const std::vector<int>& owners, Index most_fields) const {
    std::vector<Batch> batches;
    std::map<std::pair<int, int>, std::size_t> latest;
    std::vector<Index> of_root(machine_.ranks());
    std::vector<Index> of_owner(machine_.level_sets());
    for (Index field = 0; field < fields_; ++field) {
      const Batch next{1, roots_[field], owners[field], {of_root[roots_[field]]++}, {of_owner[owners[field]]++}};
      const auto found = latest.find({next.root, next.owner});
      Batch* const open = found != latest.end() ? &batches[found->second] : nullptr;
      if (open != nullptr && open->count < most_fields && open->whole.admits(next.whole.first, open->count) &&
          open->own.admits(next.own.first, open->count)) {
        open->whole.step = (next.whole.first - open->whole.first) / open->count;
        open->own.step = (next.own.first - open->own.first) / open->count;
        ++open->count;
      } else {
        latest[{next.root, next.owner}] = batches.size();
        batches.push_back(next);
      }
    }
    return batches;
  }

 private:
  const Machine& machine_;
  Index fields_;
  std::vector<int> roots_;
};

/// Where each of this rank's fields lies in an array that has room for `room`, unless they lie there in order.
std::optional<std::vector<int>> sorted_places(Arguments& arguments, Index fields, Index room) {
  std::optional<std::vector<int>> places = arguments.indices("KSORT", room, fields);
  for (Index field = 0; places && field < fields; ++field) {
    if ((*places)[field] != field) return places;
  }
  return std::nullopt;
}

/// Between a batch of a blocked array and `rows`, which is [fields, points].
void copy_blocks(Way way, const View& blocked, const std::optional<std::vector<int>>& sorted, const Batch& batch,
                 const View& rows) {
  const auto copy_part = [&](const View& in_blocks, const View& in_row) {
    copy(way == Way::distribute ? in_row : in_blocks, way == Way::distribute ? in_blocks : in_row);
  };
  if (!sorted) return detail::pair_blocks(batch.own.of(blocked, 1, batch.count), 0, rows, copy_part);
  for (Index i = 0; i < batch.count; ++i)
    detail::pair_blocks(blocked.select(1, (*sorted)[batch.own.first + i * batch.own.step]), 0, rows.select(0, i),
                        copy_part);
}

void move_grid(Arguments& arguments, Way way) {
  // Rows that are put into blocks afterwards should still be in a cache then.
  constexpr Index batch_bytes = Index{4} << 20;
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const Roots roots(arguments, way, machine);
  const Index all_points = resolution.grid().points();
  const Array own = Blocks(arguments, resolution).of(arguments.required_array("PGP"));
  const DType dtype = own.view.dtype();
  const auto sorted = sorted_places(arguments, roots.fields(), own.view.shape()[1]);
  own.first(1, roots.fields());
  arguments.accept({"PGPG"});
  const Index rooted = roots.whole_fields();
  const View all = rooted > 0 ? arguments.required_array("PGPG").first(0, rooted).first(1, all_points).view : View();
  const Index most_fields =
      machine.ranks() == 1 ? INT_MAX : 1 + batch_bytes * machine.ranks() / (all_points * size_of(dtype));
  for (const Batch& batch : roots.batches(std::vector<int>(roots.fields()), most_fields)) {
    const View whole = batch.root == machine.rank() ? batch.whole.of(all, 0, batch.count) : View();
    if (machine.ranks() == 1) {
      copy_blocks(way, own.view, sorted, batch, whole);
      continue;
    }
    const bool has_rows = own.view.shape()[0] == 1 && !sorted;
    const View rows = has_rows ? batch.own.of(own.view.select(0, 0), 0, batch.count)
                               : resolution.scratch(dtype, {batch.count, resolution.own_points()});
    if (way == Way::distribute) scatter(machine.mesh(), resolution.grid_layout(), whole, rows, batch.root);
    if (!has_rows) copy_blocks(way, own.view, sorted, batch, rows);
    if (way == Way::gather) gather(machine.mesh(), resolution.grid_layout(), rows, whole, batch.root);
  }
}

/// [real or imaginary, fields, coefficients], whichever dimension the caller has the fields in.
View by_part(Arguments& arguments, const char* name, Index fields, Index coefficients) {
  if (fields == 0) return {nullptr, arguments.library().precision, {2, 0, coefficients}};
  const int field_dim = arguments.logical("LDIM1_IS_FLD", true) ? 1 : 0;
  const Array array = arguments.required_array(name).first(1 - field_dim, 2 * coefficients);
  array.first(field_dim, fields);
  const View view = array.view.transposed(0, field_dim);
  const Shape& strides = view.strides();
  return {view.data(), view.dtype(), {2, view.shape()[0], coefficients}, {strides[1], strides[0], 2 * strides[1]}};
}

void move_spectra(Arguments& arguments, Way way) {
  const Library& library = arguments.library();
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const Roots roots(arguments, way, machine);
  const std::vector<int> owners = level_owners(arguments, machine, "KVSET", roots.fields(), roots.fields());
  const Index truncation =
      arguments.integer("KSMAX", static_cast<int>(resolution.truncation()), 0, Spectrum::max_truncation);
  const Layout& layout = resolution.spectra(library.precision, truncation).layout;
  const Index own_fields = std::ranges::count(owners, machine.level_set());
  const Index coefficients = layout.block().count[0];
  // The imaginary parts of order 0. On one rank, older versions only copy.
  const bool clears_order_0 =
      way == Way::gather && arguments.logical("LDZA0IP", true) && (machine.ranks() > 1 || library.is_from(1, 6));
  arguments.accept({"PSPEC", "PSPECG", "LDIM1_IS_FLD"});
  const View given = by_part(arguments, "PSPEC", own_fields, coefficients);
  const View all = by_part(arguments, "PSPECG", roots.whole_fields(), layout.global_shape()[0]);
  const auto sorted = sorted_places(arguments, own_fields, given.shape()[1]);
  const View own =
      sorted ? resolution.scratch(given.dtype(), {own_fields, coefficients, 2}).transposed(1, 2).transposed(0, 1)
             : given;
  for (const Batch& batch : roots.batches(owners, INT_MAX)) {
    const View held = batch.owner == machine.level_set() ? batch.own.of(own, 1, batch.count) : own.slice(1, 0, 0);
    const View whole = batch.root == machine.rank() ? batch.whole.of(all, 1, batch.count) : View();
    if (way == Way::distribute) {
      scatter(machine.mesh(), layout.with_levels_on(batch.owner), whole, held, batch.root);
    } else {
      gather(machine.mesh(), layout.with_levels_on(batch.owner), held, whole, batch.root);
    }
  }
  if (clears_order_0) clear(all.select(0, 1).slice(0, 0, roots.whole_fields()).slice(1, 0, truncation + 1));
  for (Index field = 0; sorted && field < own_fields; ++field)
    copy(own.select(1, field), given.select(1, (*sorted)[field]));
}

}  // namespace

void dist_grid(Arguments& arguments) { move_grid(arguments, Way::distribute); }

void gath_grid(Arguments& arguments) { move_grid(arguments, Way::gather); }

void dist_spec(Arguments& arguments) { move_spectra(arguments, Way::distribute); }

void gath_spec(Arguments& arguments) { move_spectra(arguments, Way::gather); }

}  // namespace tesseral::ectrans
