#include "setup.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "fiat_calls.hpp"
#include "routines.hpp"

namespace tesseral::ectrans {
namespace {

struct Session {
  Machine machine;
  int most_resolutions;
  std::map<int, Resolution> resolutions{};  ///< By handle, from 1.
  int current = 0;                          ///< The handle that was last used.
  /// After TRANS_END('INTER'), SETUP_TRANS0 may settle other ranks. Each resolution keeps those that it was set up on.
  bool may_start_again = false;
};

std::optional<Session> session;

Session& started_session() {
  if (!session) stop("SETUP_TRANS0 must be called first");
  return *session;
}

Resolution& select_resolution(int handle) {
  Session& started = started_session();
  const auto found = started.resolutions.find(handle);
  if (found == started.resolutions.end()) stop("KRESOL is ", handle, ", which is not set up");
  started.current = handle;
  return found->second;
}

/// A program may expect SETUP_TRANS0 to have made fiat's own communicators of the wave sets and level sets.
void create_fiat_groups(const Machine& machine) {
  int communicator = 0;
  int started = 0;
  tesseral_fiat_world(&communicator, &started);
  if (started > 0) tesseral_fiat_create_groups(machine.wave_sets(), machine.level_sets());
}

void answer_regions(Arguments& arguments, const Regions& regions) {
  arguments.answer("K_REGIONS_NS", std::ssize(regions.in_band));
  arguments.answer("K_REGIONS_EW", std::ranges::max(regions.in_band));
  arguments.answer("K_REGIONS", std::vector<Index>(regions.in_band.begin(), regions.in_band.end()));
}

/// ecTrans stores the equator of an equiangular grid once for each hemisphere. The two share its weight.
Grid with_equator_twice(const std::vector<Index>& lengths) {
  const Grid once = Grid::equiangular(std::ssize(lengths) - 1, lengths[0]);
  const Index equator = once.rings() / 2;
  std::vector<double> latitudes = once.latitudes();
  std::vector<double> weights = once.weights();
  const double half = weights[equator] /= 2;
  latitudes.insert(latitudes.begin() + equator, 0);
  weights.insert(weights.begin() + equator, half);
  return Grid::from_rings(latitudes, lengths, std::vector<double>(lengths.size()), weights);
}

void read_grids(Arguments& arguments, Resolution::Settings& settings) {
  const int given_rings = arguments.integer("KDGL", 0, 2, Grid::max_rings - 2);
  if (given_rings % 2 == 1) stop("KDGL is ", given_rings, "; it must be even");
  const bool is_regular = arguments.logical("LDLL");
  const bool is_shifted = arguments.logical("LDSHIFTLL");
  // The poles, and a second equator.
  const Index rings = given_rings + (is_regular && !is_shifted ? 2 : 0);
  std::vector<Index> lengths(rings, arguments.integer("KDLON", 2 * given_rings, 1, Grid::max_ring_length));
  if (const auto listed = arguments.indices("KLOEN", Grid::max_ring_length, given_rings)) {
    const bool is_full = std::ranges::count(*listed, listed->front()) == given_rings;
    if (is_regular && !is_full) stop("LDLL is set, and KLOEN gives a reduced grid");
    for (Index ring = 0; ring < rings; ++ring) lengths[ring] = (*listed)[is_full ? 0 : ring] + 1;
    if (!std::equal(lengths.begin(), lengths.end(), lengths.rbegin()))
      stop("KLOEN must be symmetric about the equator");
  }
  if (arguments.logical("LDSPSETUPONLY")) return;
  settings.gauss = Grid::reduced_gauss(lengths);
  if (is_regular && is_shifted)
    settings.regular =
        Grid::cell_centered(rings, lengths[0], {.first_longitude = 180.0 / static_cast<double>(lengths[0])});
  if (is_regular && !is_shifted) settings.regular = with_equator_twice(lengths);
}

/// Nothing is read from a cache, but a program that asks for one expects a file.
void keep_legendre_cache(Arguments& arguments) {
  arguments.accept({"CDLEGPOLFNAME", "KLEGPOLPTR", "KLEGPOLPTR_LEN"});
  const std::optional<std::string> given = arguments.text("CDIO_LEGPOL");
  if (!given || given == "readf" || given == "READF" || given == "membuf" || given == "MEMBUF") return;
  if (given != "writef" && given != "WRITEF") stop("CDIO_LEGPOL is ", *given, "; it must be readf, writef or membuf");
  const std::optional<std::string> path = arguments.text("CDLEGPOLFNAME");
  if (!path) stop("CDLEGPOLFNAME is missing");
  // One that ecTrans wrote stays usable.
  if (std::filesystem::exists(*path) && !std::filesystem::is_empty(*path)) return;
  std::ofstream file(*path);
  if (!(file << "Tesseral needs no Legendre cache. Delete this file before you use ecTrans again.\n" << std::flush))
    stop("CDLEGPOLFNAME is ", *path, ", which cannot be written");
}

}  // namespace

void run_routine(const char* name, void (*routine)(Arguments&), std::span<Argument> given,
                 const Library& library) noexcept {
  try {
    Arguments arguments(given, library);
    routine(arguments);
    arguments.refuse_others();
  } catch (const std::exception& error) {
    const std::string message = std::string(name) + ": " + error.what() + " (in Tesseral's stand-in for ecTrans)";
    tesseral_fiat_abort(message.data(), static_cast<int>(message.size()));
    std::abort();
  }
}

const Machine* find_machine() { return session ? &session->machine : nullptr; }

Resolution& resolution_of(Arguments& arguments) { return select_resolution(arguments.integer("KRESOL").value_or(1)); }

Resolution& resolution_or_current(Arguments& arguments) {
  return select_resolution(arguments.integer("KRESOL").value_or(started_session().current));
}

Index count_resolutions() { return std::ssize(started_session().resolutions); }

void setup_trans0(Arguments& arguments) {
  arguments.accept({"KOUT", "KERR", "KPRINTLEV", "KPROMATR", "KCOMBFLEN", "LDSYNC_TRANS", "KTRANS_SYNC_LEVEL",
                    "LDALLOPERM", "KOPT_MEMORY_TR"});
  if (session && !session->may_start_again && arguments.library().is_from(1, 7)) {
    arguments.accept_all();
    return answer_regions(arguments, session->machine.regions());
  }
  if (session && !session->resolutions.empty() && !session->may_start_again)
    stop("it is called again without TRANS_END, and resolutions are still set up");
  const int bands = arguments.integer("KPRGPNS", 1, 1, INT_MAX);
  const int across = arguments.integer("KPRGPEW", 1, 1, INT_MAX / bands);
  const int ranks = bands * across;
  const int wave_sets = arguments.integer("KPRTRW", 1, 1, ranks);
  if (ranks % wave_sets != 0) stop("KPRTRW is ", wave_sets, "; it must divide KPRGPNS x KPRGPEW, which is ", ranks);
  const double radius = arguments.real("PRAD").value_or(default_radius);
  if (!(radius > 0) || !std::isfinite(radius)) stop("PRAD is ", radius, "; it must be positive and finite");
  const bool are_equal = arguments.logical("LDEQ_REGIONS");
  const Regions regions{are_equal ? detail::equal_region_bands(ranks) : std::vector(bands, across), are_equal};
  Session next{{wave_sets, ranks / wave_sets, regions, radius}, arguments.integer("KMAX_RESOL", 1, 1, INT_MAX)};
  if (!arguments.logical("LDMPOFF")) create_fiat_groups(next.machine);
  if (session) next.resolutions = std::move(session->resolutions);
  session.emplace(std::move(next));
  answer_regions(arguments, regions);
}

void setup_trans(Arguments& arguments) {
  arguments.accept({"LDUSERPNM", "LDKEEPRPNM", "LDPNMONLY", "LDUSEFFTW", "LD_ALL_FFTW"});
  Session& started = started_session();
  Resolution::Settings settings;
  const bool may_lack_spectra = arguments.logical("LDGRIDONLY");
  const int truncation = arguments.integer("KSMAX", 0, may_lack_spectra ? INT_MIN : 0, Spectrum::max_truncation);
  if (truncation >= 0) settings.truncation = truncation;
  if (arguments.integer("KTMAX").value_or(truncation) != truncation)
    stop("KTMAX is not supported, unless it equals KSMAX");
  if (arguments.real("PSTRET").value_or(1) != 1) stop("PSTRET is not supported, unless it is 1");
  read_grids(arguments, settings);
  settings.splits_rings = arguments.logical("LDSPLIT");
  if (arguments.logical("LDUSEFLT")) settings.legendre = LegendreMethod::butterfly;
  keep_legendre_cache(arguments);
  int handle = 1;
  while (started.resolutions.contains(handle)) ++handle;
  if (handle > started.most_resolutions)
    stop("all ", started.most_resolutions, " resolutions of KMAX_RESOL are in use");
  const bool is_usual = settings.gauss && !settings.regular && !may_lack_spectra;
  arguments.answer("KRESOL", handle);
  // An argument that is not supported is refused before the set-up, which can take long.
  arguments.refuse_others();
  Resolution& made = started.resolutions.try_emplace(handle, started.machine, std::move(settings)).first->second;
  started.current = handle;
  // Arrays must be looked for on the GPU that the transforms will take, also where those are made later.
  if (arguments.library().is_on_gpu) made.machine().gpus();
  if (is_usual) made.transform(arguments.library(), Rings::gauss);
}

void get_current(Arguments& arguments) {
  arguments.answer("KRESOL", session ? session->current : 0);
  arguments.answer("LDLAM", 0);
}

void trans_release(Arguments& arguments) {
  const int handle = *arguments.integer("KRESOL");
  if (session && session->resolutions.erase(handle) > 0) session->current = handle;
}

void trans_end(Arguments& arguments) {
  const std::string mode = arguments.text("CDMODE").value_or("FINAL");
  if (mode != "FINAL" && mode != "INTER") stop("CDMODE is ", mode, "; it must be FINAL or INTER");
  if (mode == "FINAL") session.reset();
  if (session) session->may_start_again = true;
}

}  // namespace tesseral::ectrans
