#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "call.hpp"
#include "fiat_calls.hpp"

namespace tesseral::transi {
namespace {

struct Settings {
  int most_handles = 100;
  double radius = 6'371'220;
  int level_sets = 1;
  int regions_across = 1;
  bool has_equal_regions = true;
  bool uses_mpi = true;
};

/// What trans_init() found.
struct Ranks {
  bool uses_mpi = false;
  int own = 1;
  int count = 1;
  int bands = 1;
  int most_in_band = 1;
  std::vector<int> in_band{};
};

Settings settings;
std::optional<Ranks> ranks;

/// A setting that has been used can no longer change.
template <class T>
int change_setting(const char* function, T& setting, T value) {
  return answer_with_code(function, [&] {
    if (ranks && value != setting) throw Refusal(Code::error, "it comes after trans_init(), and has no effect");
    setting = value;
  });
}

/// The structure's arrays are malloc()'s, since a program may set or free them too.
template <class T>
T* allocate(Index count) {
  void* const memory = std::calloc(std::max<Index>(1, count), sizeof(T));
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

template <class T>
T* copy_of(const T* values, Index count) {
  T* const copy = allocate<T>(count);
  std::copy_n(values, count, copy);
  return copy;
}

template <class T>
void release(T*& array) {
  std::free(array);
  array = nullptr;
}

/// Calls `visit(member's name, TRANS_INQ's name, member, extents)` for each array that trans_inquire() fills.
template <class Visit>
void for_each_inquiry(Trans_t& trans, const Visit& visit) {
  const Index orders = trans.nsmax + 1;
  const Index rings = stored_rings(trans);
  const Index bands = trans.n_regions_NS;
  const Index sets = trans.nprtrw;
  using Extents = std::initializer_list<Index>;
  visit("ngptotl", "KGPTOTL", trans.ngptotl, Extents{bands, trans.n_regions_EW});
  visit("nmyms", "KMYMS", trans.nmyms, Extents{trans.nump});
  visit("nasm0", "KASM0", trans.nasm0, Extents{orders});
  visit("numpp", "KUMPP", trans.numpp, Extents{sets});
  visit("npossp", "KPOSSP", trans.npossp, Extents{sets + 1});
  visit("nptrms", "KPTRMS", trans.nptrms, Extents{sets});
  visit("nallms", "KALLMS", trans.nallms, Extents{orders});
  visit("ndim0g", "KDIM0G", trans.ndim0g, Extents{orders});
  visit("nvalue", "KNVALUE", trans.nvalue, Extents{trans.nspec2});
  visit("nfrstlat", "KFRSTLAT", trans.nfrstlat, Extents{bands});
  visit("nlstlat", "KLSTLAT", trans.nlstlat, Extents{bands});
  visit("nptrlat", "KPTRLAT", trans.nptrlat, Extents{rings});
  visit("nptrfrstlat", "KPTRFRSTLAT", trans.nptrfrstlat, Extents{bands});
  visit("nptrlstlat", "KPTRLSTLAT", trans.nptrlstlat, Extents{bands});
  visit("nsta", "KSTA", trans.nsta, Extents{rings + bands - 1, trans.n_regions_EW});
  visit("nonl", "KONL", trans.nonl, Extents{rings + bands - 1, trans.n_regions_EW});
  visit("ldsplitlat", "LDSPLITLAT", trans.ldsplitlat, Extents{rings});
  visit("nultpp", "KULTPP", trans.nultpp, Extents{sets});
  visit("nptrls", "KPTRLS", trans.nptrls, Extents{sets});
  visit("nnmeng", "KNMENG", trans.nnmeng, Extents{rings});
  visit("rmu", "PMU", trans.rmu, Extents{rings});
  visit("rgw", "PGW", trans.rgw, Extents{rings});
  visit("rpnm", "PRPNM", trans.rpnm, Extents{trans.nlei3, trans.nspolegl});
  visit("npms", "KPMS", trans.npms, Extents{orders});
  visit("rlapin", "PLAPIN", trans.rlapin, Extents{orders + 3});
  visit("ndglu", "KDGLU", trans.ndglu, Extents{orders});
}

void inquire(Trans_t& trans, const std::string& wanted) {
  // trans_setup() has set these already.
  constexpr std::string_view numbers =
      " ndgl nsmax nmsmax llam myproc nproc nspec nspec2 nspec2g nspec2mx nump ngptot ngptotg ngptotmx nprtrw nprtrns "
      "n_regions n_regions_ns n_regions_ew my_region_ns my_region_ew nfrstloff nptrfloff nlei3 nspolegl ";
  bool is_known = numbers.find(" " + wanted + " ") != std::string_view::npos;
  for_each_inquiry(
      trans, [&]<class T>(const char* member, const char* argument, T*& array, std::initializer_list<Index> extents) {
        if (wanted != member) return;
        is_known = true;
        if (array == nullptr) array = allocate<T>(Shape(extents).elements());
        Call().with("KRESOL", trans.handle).with(argument, array, extents).run("TRANS_INQ", ectrans::trans_inq);
      });
  if (!is_known) throw Refusal(Code::unrecognized, "there is no member " + wanted);
}

#if TESSERAL_ECTRANS_INTERFACE >= 107
/// A program that ignores the code is refused again by trans_setup().
int refuse_limited_area(const char* function, Trans_t* trans) {
  return answer_with_code(function, [&] {
    required("trans", trans)->llam = 1;
    throw Refusal(Code::not_implemented, "limited areas are not supported");
  });
}
#endif

void set_up(Trans_t& trans) {
#if TESSERAL_ECTRANS_INTERFACE >= 107
  if (trans.llam != 0) throw Refusal(Code::not_implemented, "llam is set, and limited areas are not supported");
  if (trans.pweight != nullptr) throw Refusal(Code::not_implemented, "pweight is not supported");
#endif
  const bool lacks_grid = trans.ndgl < 0 && trans.nlon < 0;
  if (lacks_grid && trans.nsmax < 0) throw Refusal(Code::error, "there is neither a grid nor a truncation");
  if (trans.cachesize > 0) required("cache", trans.cache);
  start();
  if (lacks_grid) trans.ndgl = 2;
  Call call;
  call.with("KSMAX", trans.nsmax).with("KDGL", trans.ndgl).with("KRESOL", &trans.handle);
  call.with("LDGRIDONLY", trans.nsmax < 0).with("LDSPSETUPONLY", lacks_grid).with("LDSPLIT", trans.lsplit);
  call.with("LDLL", trans.llatlon).with("LDSHIFTLL", trans.llatlon == 2).with("LDUSEFLT", trans.flt > 0);
  if (trans.nloen != nullptr) {
    call.with("KLOEN", trans.nloen, {trans.ndgl});
  } else if (trans.nlon >= 0) {
    call.with("KDLON", trans.nlon);
  }
  if (trans.writefp != nullptr && trans.readfp == nullptr)
    call.with_text("CDIO_LEGPOL", "writef").with_text("CDLEGPOLFNAME", trans.writefp);
  call.run("SETUP_TRANS", ectrans::setup_trans);
}

void describe(Trans_t& trans, const Ranks& known) {
  Call call;
  call.with("KRESOL", trans.handle).with("KPRTRW", &trans.nprtrw).with("KLEI3", &trans.nlei3);
  call.with("KMY_REGION_NS", &trans.my_region_NS).with("KMY_REGION_EW", &trans.my_region_EW);
  call.with("KSPEC", &trans.nspec).with("KSPEC2", &trans.nspec2).with("KSPEC2G", &trans.nspec2g);
  call.with("KSPEC2MX", &trans.nspec2mx).with("KNUMP", &trans.nump).with("KSPOLEGL", &trans.nspolegl);
  call.with("KGPTOT", &trans.ngptot).with("KGPTOTG", &trans.ngptotg).with("KGPTOTMX", &trans.ngptotmx);
  call.with("KFRSTLOFF", &trans.nfrstloff).with("KPTRFLOFF", &trans.nptrfloff);
  call.run("TRANS_INQ", ectrans::trans_inq);
  if (trans.llatlon == 1) trans.ngptotg -= trans.ngptotg / stored_rings(trans);
  trans.myproc = known.own;
  trans.nproc = known.count;
  trans.nprtrns = trans.nprtrw;
  trans.n_regions_NS = known.bands;
  trans.n_regions_EW = known.most_in_band;
  trans.n_regions = copy_of(known.in_band.data(), known.bands);
  for_each_inquiry(trans, [](const char*, const char*, auto*& array, const auto&) { array = nullptr; });
}

}  // namespace

void start() {
  if (ranks) return;
  Ranks found{settings.uses_mpi};
  if (found.uses_mpi) tesseral_fiat_start(&found.own, &found.count);
  const int across = found.uses_mpi ? settings.regions_across : 1;
  const int level_sets = found.uses_mpi ? settings.level_sets : 1;
  if (across < 1 || level_sets < 1 || found.count % across != 0 || found.count % level_sets != 0)
    throw Refusal(Code::error, "nprtrv and nprgpew must each divide the number of ranks");
  found.in_band.resize(found.count);
  Call call;
  call.with("KMAX_RESOL", settings.most_handles).with("PRAD", &settings.radius).with("LDMPOFF", !found.uses_mpi);
  call.with("KPRGPNS", found.count / across).with("KPRGPEW", across).with("KPRTRW", found.count / level_sets);
  call.with("LDEQ_REGIONS", settings.has_equal_regions).with("K_REGIONS", found.in_band.data(), {found.count});
  call.with("K_REGIONS_NS", &found.bands).with("K_REGIONS_EW", &found.most_in_band);
  call.run("SETUP_TRANS0", ectrans::setup_trans0);
  ranks = std::move(found);
}

extern "C" {

const char* trans_error_msg(int errcode) {
  switch (static_cast<Code>(errcode)) {
    case Code::success:
      return "transi: success";
    case Code::error:
      return "transi: the call failed";
    case Code::not_implemented:
      return "transi: the call is not supported";
    case Code::missing:
      return "transi: a member that the call needs is not set";
    case Code::unrecognized:
      return "transi: a name is not known";
    case Code::stale:
      return "transi: the structure has served a call already";
  }
  return "transi: no such code";
}

int trans_set_handles_limit(int limit) { return change_setting(__func__, settings.most_handles, limit); }
int trans_set_radius(double radius) { return change_setting(__func__, settings.radius, radius); }
int trans_set_nprtrv(int nprtrv) { return change_setting(__func__, settings.level_sets, nprtrv); }
int trans_use_mpi(_bool uses_mpi) { return change_setting(__func__, settings.uses_mpi, uses_mpi != 0); }

#if TESSERAL_ECTRANS_INTERFACE >= 107
int trans_set_nprgpew(int nprgpew) { return change_setting(__func__, settings.regions_across, nprgpew); }
int trans_set_leq_regions(_bool ldeq_regions) {
  return change_setting(__func__, settings.has_equal_regions, ldeq_regions != 0);
}

int trans_set_trunc_lam(Trans_t* trans, int /*trunc_x*/, int /*trunc_y*/) {
  return refuse_limited_area(__func__, trans);
}
int trans_set_resol_lam(Trans_t* trans, int /*nx*/, int /*ny*/, double /*dx*/, double /*dy*/) {
  return refuse_limited_area(__func__, trans);
}
#endif

int trans_init() { return answer_with_code(__func__, start); }

int trans_finalize() {
  return answer_with_code(__func__, [] {
    Call().run("TRANS_END", ectrans::trans_end);
    if (ranks && ranks->uses_mpi) tesseral_fiat_end();
    ranks.reset();
  });
}

int trans_new(Trans_t* trans) {
  return answer_with_code(__func__, [&] {
    *required("trans", trans) = {};
    trans->ndgl = trans->nlon = trans->nsmax = trans->flt = -1;
    trans->lsplit = 1;
    trans->fft = TRANS_FFTW;
  });
}

int trans_set_resol(Trans_t* trans, int ndgl, const int* nloen) {
  return answer_with_code(__func__, [&] {
    if (ndgl < 0) throw Refusal(Code::error, "ndgl is negative");
    required("trans", trans)->nloen = copy_of(required("nloen", nloen), ndgl);
    trans->ndgl = ndgl;
  });
}

int trans_set_resol_lonlat(Trans_t* trans, int nlon, int nlat) {
  return answer_with_code(__func__, [&] {
    if (nlat < 0) throw Refusal(Code::error, "nlat is negative");
    const bool has_poles = nlat % 2 == 1;
    release(required("trans", trans)->nloen);
    trans->ndgl = has_poles ? nlat - 1 : nlat;
    trans->nlon = nlon;
    trans->llatlon = has_poles ? 1 : 2;
    if (!has_poles) trans->nloen = copy_of(std::vector(nlat, nlon).data(), nlat);
  });
}

int trans_set_trunc(Trans_t* trans, int nsmax) {
  return answer_with_code(__func__, [&] { required("trans", trans)->nsmax = nsmax; });
}

int trans_set_read(Trans_t* trans, const char* filepath) {
  return answer_with_code(__func__, [&] { required("trans", trans)->readfp = strdup(required("filepath", filepath)); });
}

int trans_set_write(Trans_t* trans, const char* filepath) {
  return answer_with_code(__func__,
                          [&] { required("trans", trans)->writefp = strdup(required("filepath", filepath)); });
}

int trans_set_cache(Trans_t* trans, const void* cache, size_t cachesize) {
  return answer_with_code(__func__, [&] {
    required("trans", trans)->cache = cache;
    trans->cachesize = cachesize;
  });
}

int trans_setup(Trans_t* trans) {
  return answer_with_code(__func__, [&] {
    set_up(*required("trans", trans));
    describe(*trans, ranks.value());
  });
}

int trans_inquire(Trans_t* trans, const char* varlist) {
  return answer_with_code(__func__, [&] {
    std::string list = required("varlist", varlist);
    for (char& letter : list)
      letter = letter == ',' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    std::istringstream names(list);
    for (std::string name; names >> name;) inquire(*required("trans", trans), name);
  });
}

int trans_delete(Trans_t* trans) {
  return answer_with_code(__func__, [&] {
    if (required("trans", trans)->handle == 0) return;
    Call().with("KRESOL", std::exchange(trans->handle, 0)).run("TRANS_RELEASE", ectrans::trans_release);
    for_each_inquiry(*trans, [](const char*, const char*, auto*& array, const auto&) { release(array); });
    release(trans->nloen);
    release(trans->n_regions);
    release(trans->readfp);
    release(trans->writefp);
  });
}

}  // extern "C"

}  // namespace tesseral::transi
