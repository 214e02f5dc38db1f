#include <numeric>

#include "field_arrays.hpp"
#include "routines.hpp"
#include "tesseral/scatter.hpp"

// Each field is whole on one rank, its root, which keeps its own whole fields one after another.

namespace tesseral::ectrans {
namespace {

enum class Way { distribute, gather };

/// Neighbouring fields with one root and one level set.
struct Batch {
  Index count;
  int root;
  int owner;
  Index first_whole;  ///< Among the root's fields.
  Index first_own;    ///< Among the level set's.
};

class Roots {
 public:
  Roots(Arguments& arguments, Way way, const Machine& machine)
      : machine_(machine),
        fields_(arguments.integer(way == Way::distribute ? "KFDISTG" : "KFGATHG", 0, 0, INT_MAX)),
        roots_(*arguments.indices(way == Way::distribute ? "KFROM" : "KTO", machine.ranks(), fields_)) {}

  Index fields() const { return fields_; }
  Index whole_fields() const { return std::ranges::count(roots_, machine_.rank()); }

  std::vector<Batch> batches(const std::vector<int>& owners) const {
    std::vector<Batch> batches;
    std::vector<Index> of_root(machine_.ranks());
    std::vector<Index> of_owner(machine_.level_sets());
    for (Index field = 0; field < fields_; ++field) {
      const Batch next{1, roots_[field], owners[field], of_root[roots_[field]]++, of_owner[owners[field]]++};
      if (!batches.empty() && batches.back().root == next.root && batches.back().owner == next.owner &&
          batches.back().count < FieldRows::capacity) {
        ++batches.back().count;
      } else {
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

/// Where each of this rank's fields lies in an array that has room for `room`.
std::vector<int> places_of(Arguments& arguments, Index fields, Index room) {
  std::vector<int> in_order(fields);
  std::iota(in_order.begin(), in_order.end(), 0);
  return arguments.indices("KSORT", room, fields).value_or(in_order);
}

void move_grid(Arguments& arguments, Way way) {
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const Roots roots(arguments, way, machine);
  const Blocks blocks(arguments, resolution);
  const Array own = blocks.of(arguments.required_array("PGP"));
  const Layout& layout = resolution.mean_transform(own.view.dtype()).grid_layout();
  const std::vector<int> places = places_of(arguments, roots.fields(), own.view.shape()[1]);
  arguments.accept({"PGPG"});
  FieldRows rows(roots.fields(), resolution.own_points(), own.view.dtype());
  for (const Batch& batch : roots.batches(std::vector<int>(roots.fields()))) {
    View whole;
    if (batch.root == machine.rank())
      whole = arguments.required_array("PGPG")
                  .part(0, batch.first_whole, batch.count)
                  .first(1, resolution.grid().points())
                  .view;
    const View staged = rows.reals(batch.count);
    if (way == Way::distribute) scatter(machine.mesh, layout, whole, staged, batch.root);
    for (Index i = 0; i < batch.count; ++i) {
      blocks.pair_up(own.part(1, places[batch.first_own + i], 1).view, staged.slice(0, i, 1),
                     [&](const View& in_blocks, const View& in_row) {
                       copy(way == Way::distribute ? in_row : in_blocks, way == Way::distribute ? in_blocks : in_row);
                     });
    }
    if (way == Way::gather) gather(machine.mesh, layout, staged, whole, batch.root);
  }
}

/// [fields, reals], whichever dimension the caller has the fields in.
View by_field(Arguments& arguments, const char* name, Index fields, Index reals) {
  const int field_dim = arguments.logical("LDIM1_IS_FLD", true) ? 1 : 0;
  const Array array = arguments.required_array(name).first(1 - field_dim, reals);
  array.first(field_dim, fields);
  return array.view.transposed(0, field_dim);
}

void move_spectra(Arguments& arguments, Way way) {
  const DType dtype = arguments.precision();
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const Roots roots(arguments, way, machine);
  const std::vector<int> owners = level_owners(arguments, machine, "KVSET", roots.fields(), roots.fields());
  const Index truncation =
      arguments.integer("KSMAX", static_cast<int>(resolution.truncation()), 0, Spectrum::max_truncation);
  const Layout& layout = resolution.spectra(dtype, truncation).layout;
  const Index own_fields = std::ranges::count(owners, machine.level_set());
  const Index own_reals = 2 * layout.block().count[0];
  const Index whole_reals = 2 * layout.global_shape()[0];
  // The imaginary parts of order 0. On one rank, ecTrans only copies.
  const bool clears_order_0 = way == Way::gather && arguments.logical("LDZA0IP", true) && machine.ranks() > 1;
  arguments.accept({"PSPEC", "PSPECG", "LDIM1_IS_FLD"});
  const View own = own_fields > 0 ? by_field(arguments, "PSPEC", own_fields, own_reals) : View();
  const View whole =
      roots.whole_fields() > 0 ? by_field(arguments, "PSPECG", roots.whole_fields(), whole_reals) : View();
  const std::vector<int> places = places_of(arguments, own_fields, own_fields > 0 ? own.shape()[0] : 0);
  FieldRows own_rows(own_fields, own_reals, dtype);
  FieldRows whole_rows(roots.whole_fields(), whole_reals, dtype);
  for (const Batch& batch : roots.batches(owners)) {
    const Index held = batch.owner == machine.level_set() ? batch.count : 0;
    const Index rooted = batch.root == machine.rank() ? batch.count : 0;
    const Layout on_owner = layout.with_levels_on(batch.owner);
    const View staged = whole_rows.reals(rooted);
    if (way == Way::distribute) {
      if (rooted > 0) copy(whole.slice(0, batch.first_whole, rooted), staged);
      scatter(machine.mesh, on_owner, whole_rows.complex(rooted), own_rows.complex(held), batch.root);
      for (Index i = 0; i < held; ++i)
        copy(own_rows.reals(held).select(0, i), own.select(0, places[batch.first_own + i]));
      continue;
    }
    if (held > 0) copy(own.slice(0, batch.first_own, held), own_rows.reals(held));
    gather(machine.mesh, on_owner, own_rows.complex(held), whole_rows.complex(rooted), batch.root);
    if (rooted == 0) continue;
    if (clears_order_0) clear({staged.slice(1, 1, 1).data(), dtype, {rooted, truncation + 1}, {whole_reals, 2}});
    copy(staged, whole.slice(0, batch.first_whole, rooted));
  }
}

}  // namespace

void dist_grid(Arguments& arguments) { move_grid(arguments, Way::distribute); }

void gath_grid(Arguments& arguments) { move_grid(arguments, Way::gather); }

void dist_spec(Arguments& arguments) { move_spectra(arguments, Way::distribute); }

void gath_spec(Arguments& arguments) { move_spectra(arguments, Way::gather); }

}  // namespace tesseral::ectrans
