#include <algorithm>
#include <numeric>

#include "field_arrays.hpp"
#include "routines.hpp"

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

/// How the orders are dealt, as one wave set sees it. The Legendre functions go up to degree `top` + 1.
void answer_orders(Answers& answers, Index truncation, Index top, int wave_sets, int wave_set) {
  constexpr Index not_held = -99;
  const Layout layout = Layout::packed(spectrum_of(truncation), wave_sets, wave_set);
  std::vector<Index> all_orders;
  std::vector<Index> sets_of_orders(truncation + 1);
  std::vector<Index> order_counts;
  std::vector<Index> real_counts;
  std::vector<Index> global_places(truncation + 1);
  Index reals_before = 0;
  for (int set = 0; set < wave_sets; ++set) {
    const std::vector<OrderRun> runs = layout.orders(set);
    for (const OrderRun& run : runs) {
      all_orders.push_back(run.order);
      sets_of_orders[run.order] = set + 1;
      global_places[run.order] = 1 + reals_before + 2 * run.offset;
    }
    order_counts.push_back(std::ssize(runs));
    real_counts.push_back(2 * layout.block(set).count[0]);
    reals_before += real_counts.back();
  }
  std::vector<Index> own_orders;
  std::vector<Index> places(truncation + 1, not_held);
  std::vector<Index> function_places(truncation + 1, -1);
  Index functions = 0;
  for (const OrderRun& run : layout.orders()) {
    own_orders.push_back(run.order);
    places[run.order] = 1 + 2 * run.offset;
    function_places[run.order] = functions;
    functions += top + 2 - run.order;
  }
  answers.add("KSPEC", real_counts[wave_set] / 2);
  answers.add("KSPEC2", real_counts[wave_set]);
  answers.add("KSPEC2G", reals_before);
  answers.add("KSPEC2MX", std::ranges::max(real_counts));
  answers.add("KNUMP", std::ssize(own_orders));
  answers.add("KSPOLEGL", functions);
  answers.add("KMYMS", own_orders);
  answers.add("KASM0", places);
  answers.add("KUMPP", order_counts);
  answers.add("KPOSSP", starts_of(real_counts));
  answers.add("KPTRMS", without_last(starts_of(order_counts)));
  answers.add("KALLMS", all_orders);
  answers.add("KDIM0G", global_places);
  answers.add("KPMS", function_places);
  answers.add("KPROCM", sets_of_orders);
}

void answer_spectra(Answers& answers, const Machine& machine, Index truncation) {
  answer_orders(answers, truncation, truncation, machine.wave_sets(), machine.wave_set());
  // From degree -1 on.
  std::vector<double> inverse_laplacians(2);
  for (Index l = 1; l <= truncation + 2; ++l)
    inverse_laplacians.push_back(-machine.radius() * machine.radius() / static_cast<double>(l * (l + 1)));
  answers.add("PLAPIN", inverse_laplacians);
}

/// ecTrans's tables of Legendre functions have an even number of rings.
Index table_rings(const Grid& grid) { return grid.rings() / 2 + grid.rings() / 2 % 2; }

/// `table` is [degrees from the truncation + 1 down, rings]. Only the northern rings that keep the order are written,
/// and zeros on the ring that is there to make their number even.
void write_functions(Resolution& resolution, Index order, Index kept_rings, const Array& table) {
  const Index degrees = resolution.truncation() + 2 - order;
  const Index rings = resolution.grid().rings() / 2;
  const View own = table.first(0, degrees).first(1, table_rings(resolution.grid())).view;
  if (own.shape()[1] > rings || kept_rings == 0) clear(own.slice(1, own.shape()[1] - 1, 1));
  const View kept = own.slice(1, rings - kept_rings, kept_rings);
  resolution.legendre_functions().write(
      order, rings - kept_rings,
      {kept.select(0, degrees - 1).data(), kept.dtype(), kept.shape(), {-kept.strides()[0], kept.strides()[1]}});
}

std::vector<OrderRun> own_orders(const Resolution& resolution) {
  return own_layout(resolution.machine(), resolution.truncation()).orders();
}

void answer_degrees(Arguments& arguments, const Resolution& resolution) {
  if (!arguments.has("KNVALUE")) return;
  std::vector<Index> degrees;
  for (const OrderRun& run : own_orders(resolution)) {
    for (Index i = 0; i < 2 * run.count; ++i) degrees.push_back(run.order + i / 2);
  }
  arguments.answer("KNVALUE", degrees);
}

void answer_functions(Arguments& arguments, Resolution& resolution) {
  const std::optional<Array> table = arguments.array("PRPNM");
  if (!table) return;
  const std::vector<Index> kept_rings = resolution.northern_rings_of_orders();
  Index first = 0;
  for (const OrderRun& run : own_orders(resolution)) {
    write_functions(resolution, run.order, kept_rings[run.order], table->part(0, first, run.count + 1));
    first += run.count + 1;
  }
}

std::vector<double> halved(std::vector<double> weights) {
  for (double& weight : weights) weight /= 2;
  return weights;
}

/// KSTA and KONL have a row for each ring of each band, so a ring that two bands share has two.
void answer_bands(Answers& answers, const Resolution& resolution) {
  const Grid& grid = resolution.grid();
  const Regions& regions = resolution.machine().regions();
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
  answers.add("KGPTOTMX", std::ranges::max(points));
  answers.add("KGPTOTL", points, columns);
  answers.add("KFRSTLAT", first_rings);
  answers.add("KLSTLAT", last_rings);
  answers.add("KFRSTLOFF", first_rings[own_band] - 1);
  answers.add("KPTRLAT", ring_rows);
  answers.add("KPTRFRSTLAT", first_rows);
  answers.add("KPTRLSTLAT", last_rows);
  answers.add("KPTRFLOFF", first_rows[own_band] - 1);
  answers.add("KSTA", first_points, columns);
  answers.add("KONL", counts, columns);
  answers.add("LDSPLITLAT", is_split);
}

void answer_rings(Answers& answers, const Resolution& resolution) {
  const Grid& grid = resolution.grid();
  answers.add("KGPTOT", resolution.own_points());
  answers.add("KGPTOTG", grid.points());
  answers.add("KLEI3", table_rings(grid));
  // Where ecTrans would take its FFTs. No array of the caller's depends on it.
  const std::vector<Index> starts = balanced_ring_starts(grid, resolution.machine().wave_sets());
  std::vector<Index> counts(starts.size() - 1);
  std::transform(starts.begin() + 1, starts.end(), starts.begin(), counts.begin(), std::minus<>());
  answers.add("KULTPP", counts);
  answers.add("KPTRLS", without_last(starts_of(counts)));
  answers.add("PMU", resolution.sines());
  answers.add("PGW", halved(grid.weights()));
  if (!resolution.settings().truncation) return;
  answers.add("KNMENG", resolution.highest_orders());
  answers.add("KDGLU", resolution.northern_rings_of_orders());
}

Answers answers_of(const Resolution& resolution) {
  Answers answers;
  const Machine& machine = resolution.machine();
  const auto [band, region] = region_of(machine.regions(), machine.rank());
  answers.add("KPRTRW", machine.wave_sets());
  answers.add("KMYSETW", machine.wave_set() + 1);
  answers.add("KMYSETV", machine.level_set() + 1);
  answers.add("KMY_REGION_NS", band + 1);
  answers.add("KMY_REGION_EW", region + 1);
  answers.add("LDLAM", 0);
  answers.add("KSMAX", resolution.settings().truncation.value_or(-1));
  // transi asks every resolution for all the counts.
  if (resolution.settings().truncation) {
    answer_spectra(answers, machine, resolution.truncation());
  } else {
    for (const char* name : {"KSPEC", "KSPEC2", "KSPEC2G", "KSPEC2MX", "KNUMP", "KSPOLEGL"}) answers.add(name, 0);
  }
  if (resolution.settings().gauss) {
    answer_bands(answers, resolution);
    answer_rings(answers, resolution);
  } else {
    for (const char* name : {"KGPTOT", "KGPTOTG", "KGPTOTMX", "KFRSTLOFF", "KPTRFLOFF", "KLEI3"}) answers.add(name, 0);
  }
  return answers;
}

}  // namespace

void trans_inq(Arguments& arguments) {
  Resolution& resolution = resolution_of(arguments);
  std::optional<Answers>& kept = resolution.answers();
  (kept ? *kept : kept.emplace(answers_of(resolution))).give(arguments);
  arguments.answer("KDEF_RESOL", count_resolutions());
  // These two are too large to keep.
  answer_degrees(arguments, resolution);
  answer_functions(arguments, resolution);
}

void ini_spec_dist(Arguments& arguments) {
  const int truncation = arguments.integer("KSMAX", 0, 0, Spectrum::max_truncation);
  const int wave_sets = arguments.integer("KPRTRW", 1, 1, INT_MAX);
  Answers answers;
  answer_orders(answers, truncation, arguments.integer("KTMAX", 0, 0, Spectrum::max_truncation), wave_sets,
                arguments.integer("KMYSETW", 1, 1, wave_sets) - 1);
  answers.give(arguments);
}

void trans_pnm(Arguments& arguments) {
  Resolution& resolution = resolution_or_current(arguments);
  arguments.accept({"LDCHEAP"});
  const int order = arguments.integer("KM", 0, 0, resolution.truncation());
  Array table = arguments.required_array("PRPNM");
  if (arguments.logical("LDTRANSPOSE")) {
    // In the caller's order of dimensions, for the sake of the messages.
    table.first(0, table_rings(resolution.grid())).first(1, resolution.truncation() + 2 - order);
    table.view = table.view.transposed(0, 1);
  }
  write_functions(resolution, order, resolution.northern_rings_of_orders()[order], table);
}

void sugawc(Arguments& arguments) {
  const Grid grid = Grid::gauss(arguments.integer("KDGLG", 0, 1, Grid::max_rings), 1);
  arguments.answer("PMU", detail::sines_of_latitudes(grid));
  arguments.answer("PW", halved(grid.weights()));
}

}  // namespace tesseral::ectrans
