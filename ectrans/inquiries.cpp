#include <algorithm>
#include <numeric>

#include "routines.hpp"
#include "setup.hpp"
#include "tesseral/detail/stand_in.hpp"

// ecTrans counts rings, points, sets and places in arrays from 1.

namespace tesseral::ectrans {
namespace {

/// 1, and then 1 more than each partial sum.
std::vector<Index> starts_of(const std::vector<Index>& counts) {
  std::vector<Index> starts{1};
  for (const Index count : counts) starts.push_back(starts.back() + count);
  return starts;
}

std::vector<Index> without_last(std::vector<Index> values) {
  values.pop_back();
  return values;
}

void answer_spectra(Arguments& arguments, const Machine& machine, Index truncation) {
  constexpr Index not_held = -99;
  const Layout layout = Layout::packed(spectrum_of(truncation), machine.wave_sets(), machine.wave_set());
  std::vector<Index> all_orders;
  std::vector<Index> order_counts;
  std::vector<Index> real_counts;
  std::vector<Index> global_places(truncation + 1);
  Index reals_before = 0;
  for (int set = 0; set < machine.wave_sets(); ++set) {
    const std::vector<OrderRun> runs = layout.orders(set);
    for (const OrderRun& run : runs) {
      all_orders.push_back(run.order);
      global_places[run.order] = 1 + reals_before + 2 * run.offset;
    }
    order_counts.push_back(std::ssize(runs));
    real_counts.push_back(2 * layout.block(set).count[0]);
    reals_before += real_counts.back();
  }
  std::vector<Index> own_orders;
  std::vector<Index> places(truncation + 1, not_held);
  // ecTrans's table of Legendre functions has one degree more in each order.
  std::vector<Index> function_places(truncation + 1, -1);
  Index functions = 0;
  std::vector<Index> degrees;
  for (const OrderRun& run : layout.orders()) {
    own_orders.push_back(run.order);
    places[run.order] = 1 + 2 * run.offset;
    function_places[run.order] = functions;
    functions += run.count + 1;
    for (Index i = 0; i < 2 * run.count && arguments.has("KNVALUE"); ++i) degrees.push_back(run.order + i / 2);
  }
  // From degree -1 on.
  std::vector<double> inverse_laplacians(2);
  for (Index l = 1; l <= truncation + 2; ++l)
    inverse_laplacians.push_back(-machine.radius * machine.radius / static_cast<double>(l * (l + 1)));
  arguments.answer("KSPEC", real_counts[machine.wave_set()] / 2);
  arguments.answer("KSPEC2", real_counts[machine.wave_set()]);
  arguments.answer("KSPEC2G", reals_before);
  arguments.answer("KSPEC2MX", std::ranges::max(real_counts));
  arguments.answer("KNUMP", std::ssize(own_orders));
  arguments.answer("KSPOLEGL", functions);
  arguments.answer("KMYMS", own_orders);
  arguments.answer("KASM0", places);
  arguments.answer("KUMPP", order_counts);
  arguments.answer("KPOSSP", starts_of(real_counts));
  arguments.answer("KPTRMS", without_last(starts_of(order_counts)));
  arguments.answer("KALLMS", all_orders);
  arguments.answer("KDIM0G", global_places);
  arguments.answer("KPMS", function_places);
  arguments.answer("KNVALUE", degrees);
  arguments.answer("PLAPIN", inverse_laplacians);
}

/// KSTA and KONL have a row for each ring of each band, so a ring that two bands share has two.
void answer_bands(Arguments& arguments, const Resolution& resolution) {
  const Grid& grid = resolution.grid();
  const Regions& regions = resolution.machine().regions;
  const std::vector<Index>& starts = resolution.bands();
  const Index bands = std::ssize(regions.in_band);
  const Index columns = std::ranges::max(regions.in_band);
  const Index rows = grid.rings() + bands - 1;
  std::vector<Index> first_rings;
  std::vector<Index> last_rings;
  std::vector<Index> first_rows;
  std::vector<Index> last_rows;
  std::vector<Index> ring_rows(grid.rings());
  std::vector<Index> is_split(grid.rings());
  std::vector<Index> points(bands * columns);
  std::vector<Index> first_points(rows * columns);
  std::vector<Index> counts(rows * columns);
  for (Index band = 0, row = 0; band < bands; ++band) {
    const Index first = rings_before(grid, starts[band]);
    const Index last = rings_before(grid, starts[band + 1] - 1);
    const auto divided =
        detail::divide_band(grid, starts[band], starts[band + 1] - starts[band], regions.in_band[band]);
    for (Index region = 0; region < std::ssize(divided); ++region) {
      for (const Segment& segment : divided[region]) {
        const Index at = region * rows + row + segment.ring - first;
        first_points[at] = segment.first + 1;
        counts[at] = segment.count;
        points[region * bands + band] += segment.count;
      }
    }
    first_rings.push_back(first + 1);
    last_rings.push_back(last + 1);
    first_rows.push_back(row + 1);
    for (Index ring = first; ring <= last; ++ring, ++row) {
      is_split[ring] = ring_rows[ring] > 0 ? 1 : 0;
      if (ring_rows[ring] == 0) ring_rows[ring] = row + 1;
    }
    last_rows.push_back(row);
  }
  const int own_band = region_of(regions, resolution.machine().rank()).first;
  arguments.answer("KGPTOTMX", std::ranges::max(points));
  arguments.answer("KGPTOTL", points, columns);
  arguments.answer("KFRSTLAT", first_rings);
  arguments.answer("KLSTLAT", last_rings);
  arguments.answer("KFRSTLOFF", first_rings[own_band] - 1);
  arguments.answer("KPTRLAT", ring_rows);
  arguments.answer("KPTRFRSTLAT", first_rows);
  arguments.answer("KPTRLSTLAT", last_rows);
  arguments.answer("KPTRFLOFF", first_rows[own_band] - 1);
  arguments.answer("KSTA", first_points, columns);
  arguments.answer("KONL", counts, columns);
  arguments.answer("LDSPLITLAT", is_split);
}

void answer_rings(Arguments& arguments, const Resolution& resolution) {
  const Grid& grid = resolution.grid();
  arguments.answer("KGPTOT", resolution.own_points());
  arguments.answer("KGPTOTG", grid.points());
  arguments.answer("KLEI3", grid.rings() / 2 + grid.rings() / 2 % 2);
  // Where ecTrans would take its FFTs. No array of the caller's depends on it.
  const std::vector<Index> starts = balanced_ring_starts(grid, resolution.machine().wave_sets());
  std::vector<Index> counts(starts.size() - 1);
  std::transform(starts.begin() + 1, starts.end(), starts.begin(), counts.begin(), std::minus<>());
  arguments.answer("KULTPP", counts);
  arguments.answer("KPTRLS", without_last(starts_of(counts)));
  if (arguments.has("PMU")) arguments.answer("PMU", detail::sines_of_latitudes(grid));
  if (arguments.has("PGW")) {
    std::vector<double> weights = grid.weights();
    for (double& weight : weights) weight /= 2;
    arguments.answer("PGW", weights);
  }
  if (!arguments.has("KNMENG") && !arguments.has("KDGLU")) return;
  const std::vector<Index> highest =
      detail::highest_orders(grid, spectrum_of(resolution.truncation()), ShortRings::ectrans);
  std::vector<Index> rings_of_order(resolution.truncation() + 1);
  for (Index ring = 0; ring < grid.rings() / 2; ++ring) {
    for (Index m = 0; m <= highest[ring]; ++m) ++rings_of_order[m];
  }
  arguments.answer("KNMENG", highest);
  arguments.answer("KDGLU", rings_of_order);
}

}  // namespace

void trans_inq(Arguments& arguments) {
  const Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const auto [band, region] = region_of(machine.regions, machine.rank());
  arguments.answer("KPRTRW", machine.wave_sets());
  arguments.answer("KMYSETW", machine.wave_set() + 1);
  arguments.answer("KMYSETV", machine.level_set() + 1);
  arguments.answer("KMY_REGION_NS", band + 1);
  arguments.answer("KMY_REGION_EW", region + 1);
  arguments.answer("KDEF_RESOL", count_resolutions());
  arguments.answer("LDLAM", 0);
  arguments.answer("KSMAX", resolution.settings().truncation.value_or(-1));
  // transi asks every resolution for all the counts.
  if (resolution.settings().truncation) {
    answer_spectra(arguments, machine, resolution.truncation());
  } else {
    for (const char* name : {"KSPEC", "KSPEC2", "KSPEC2G", "KSPEC2MX", "KNUMP", "KSPOLEGL"}) arguments.answer(name, 0);
  }
  if (resolution.settings().gauss) {
    answer_bands(arguments, resolution);
    answer_rings(arguments, resolution);
  } else {
    for (const char* name : {"KGPTOT", "KGPTOTG", "KGPTOTMX", "KFRSTLOFF", "KPTRFLOFF", "KLEI3"})
      arguments.answer(name, 0);
  }
}

}  // namespace tesseral::ectrans
