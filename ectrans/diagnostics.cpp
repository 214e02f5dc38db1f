#include <functional>

#include "device_arrays.hpp"
#include "field_arrays.hpp"
#include "routines.hpp"
#include "tesseral/collectives.hpp"

namespace tesseral::ectrans {
namespace {

View view_of(std::vector<double>& values) { return {values.data(), {std::ssize(values)}}; }

/// The KFIELDS fields of PGP.
View grid_fields(Arguments& arguments, const Resolution& resolution) {
  const Array array = Blocks(arguments, resolution).of(locate_grid(arguments, resolution.machine(), "PGP"));
  return array.first(1, arguments.integer("KFIELDS", 0, 0, INT_MAX)).view;
}

detail::GridSummary summarize(Arguments& arguments, Resolution& resolution) {
  const View given = grid_fields(arguments, resolution);
  const View values = given.device().is_cpu() ? given : resolution.scratch(given.dtype(), given.shape());
  if (!given.device().is_cpu()) copy(given, values);
  return detail::summarize_grid(resolution.machine().mesh().group(), resolution.grid(), resolution.own_segments(),
                                values);
}

/// Replaces each number by the best of all ranks' numbers.
template <class Better>
void keep_best(const Group& group, std::vector<double>& own, const Better& is_better) {
  std::vector<double> all(own.size() * group.size());
  all_gather(group, view_of(own), view_of(all), {0, Partition(Split::balanced, std::ssize(all), group.size())});
  for (std::size_t i = 0; i < all.size(); ++i) own[i % own.size()] = std::min(own[i % own.size()], all[i], is_better);
}

/// The spectra of a routine that runs on the host. Those that are present on the GPU are up to date only there.
class HostSpectra {
 public:
  HostSpectra(Arguments& arguments, const Machine& machine, const char* name, Index reals, Index fields)
      : given_(locate_spectra(arguments, machine, name).first(0, reals).first(1, fields).view) {
    if (!given_.device().is_cpu()) copy_ = Tensor::copy_of(given_);
  }

  View view() { return given_.device().is_cpu() ? given_ : copy_.view(); }
  void write_back() const {
    if (!given_.device().is_cpu()) copy(copy_, given_);
  }

 private:
  View given_;
  Tensor copy_;
};

}  // namespace

void specnorm(Arguments& arguments) {
  const DType dtype = arguments.library().precision;
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const std::optional<Array> given = arguments.array("PSPEC");
  const std::vector<int> owners = level_owners(arguments, machine, "KVSET", given ? given->view.shape()[1] : 0);
  const Index degrees = resolution.truncation() + 1;
  const std::vector<double> weights =
      arguments.has("PMET") ? arguments.reals("PMET", degrees) : std::vector(degrees, 1.0);
  Resolution::Spectra& spectra = resolution.spectra(dtype, resolution.truncation());
  const Index reals = 2 * spectra.layout.block().count[0];
  std::vector<double> own_norms(std::ranges::count(owners, machine.level_set()));
  std::optional<HostSpectra> own;
  if (!own_norms.empty()) own.emplace(arguments, machine, "PSPEC", reals, std::ssize(own_norms));
  spectra.operators.weighted_norm(weights, own ? own->view() : View(nullptr, dtype, {reals, 0}), view_of(own_norms));
  std::vector<double> norms(owners.size());
  for (std::size_t field = 0, next = 0; field < owners.size(); ++field) {
    if (owners[field] == machine.level_set()) norms[field] = own_norms[next++];
  }
  all_reduce(machine.mesh().group("w"), view_of(norms), view_of(norms));
  arguments.accept({"PNORM"});
  if (arguments.integer("KMASTER", 1, 1, machine.ranks()) != machine.rank() + 1) return;
  arguments.required_array("PNORM");
  arguments.answer("PNORM", norms);
}

void gpnorm_trans(Arguments& arguments) {
  Resolution& resolution = resolution_of(arguments);
  detail::GridSummary summary = summarize(arguments, resolution);
  if (arguments.logical("LDAVE_ONLY")) {
    summary.own_least = arguments.reals("PMIN", std::ssize(summary.means));
    summary.own_greatest = arguments.reals("PMAX", std::ssize(summary.means));
  }
  keep_best(resolution.machine().mesh().group(), summary.own_least, std::less());
  keep_best(resolution.machine().mesh().group(), summary.own_greatest, std::greater());
  arguments.answer("PAVE", summary.means);
  arguments.answer("PMIN", summary.own_least);
  arguments.answer("PMAX", summary.own_greatest);
}

void gpnorm_transtl(Arguments& arguments) {
  arguments.answer("PAVE", summarize(arguments, resolution_of(arguments)).means);
}

void gpnorm_transad(Arguments& arguments) {
  const Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const View values = grid_fields(arguments, resolution);
  // The means belong to the first rank.
  const std::vector<double> zeros(values.shape()[1]);
  std::vector<double> means = machine.rank() == 0 ? arguments.reals("PAVE", std::ssize(zeros)) : zeros;
  all_reduce(machine.mesh().group(), view_of(means), view_of(means));
  detail::spread_means(resolution.grid(), resolution.own_segments(), means, values);
  arguments.answer("PAVE", zeros);
}

void vordiv_to_uv(Arguments& arguments) {
  // It is the one transform that needs no set-up.
  std::optional<Machine> serial;
  const Machine& machine =
      find_machine() != nullptr ? *find_machine() : serial.emplace(1, 1, Regions{}, default_radius);
  const Spectrum spectrum = spectrum_of(arguments.integer("KSMAX", 0, 0, Spectrum::max_truncation));
  const Layout layout = own_layout(machine, spectrum.truncation());
  Index fields = arguments.required_array("PSPVOR").view.shape()[1];
  if (const auto owners = arguments.indices("KVSETUV", machine.level_sets()))
    fields = std::ranges::count(*owners, machine.level_set());
  std::vector<HostSpectra> arrays;
  for (const char* name : {"PSPVOR", "PSPDIV", "PSPU", "PSPV"})
    arrays.emplace_back(arguments, machine, name, 2 * layout.block().count[0], fields);
  detail::cosine_winds(machine.mesh().group(), spectrum, layout, machine.radius(), arrays[0].view(), arrays[1].view(),
                       arrays[2].view(), arrays[3].view());
  for (const int output : {2, 3}) arrays[output].write_back();
}

}  // namespace tesseral::ectrans
