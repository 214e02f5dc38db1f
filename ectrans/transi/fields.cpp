#include <algorithm>
#include <functional>

#include "call.hpp"

namespace tesseral::transi {
namespace {

template <class Arguments>
Arguments& take_once(Arguments* given) {
  if (required("the structure of arguments", given)->count > 0)
    throw Refusal(Code::stale, "the structure has served a call already; take a new one from its new_ function");
  given->count = 1;
  return *given;
}

template <class Arguments>
Arguments arguments_for(Trans_t* trans) {
  Arguments made{};
  made.trans = trans;
  if constexpr (requires { made.nproma; }) {
    made.nproma = trans != nullptr ? std::max(1, trans->ngptot) : 0;
    made.ngpblks = 1;
  }
  return made;
}

/// Whole fields as the routines take them. On a regular grid with poles, that is a copy with the equator twice.
class WholeFields {
 public:
  WholeFields(const Trans_t& trans, const double* given, Index fields)
      : given_(const_cast<double*>(given)),
        fields_(fields),
        given_points_(trans.ngptotg),
        ring_(trans.llatlon == 1 ? trans.ngptotg / (stored_rings(trans) - 1) : 0),
        copy_(ring_ > 0 ? fields * points() : 0) {}

  Index points() const { return given_points_ + ring_; }
  const double* data() const { return ring_ > 0 ? copy_.data() : given_; }

  /// Before a routine reads them. The adjoint of leaving the first equator out gives it zeros.
  void read(bool is_adjoint) {
    for_each_field([&](double* given, double* copy, Index north) {
      std::copy_n(given, north + (is_adjoint ? 0 : ring_), copy);
      std::copy(given + north, given + given_points_, copy + north + ring_);
    });
  }

  /// After a routine has written them. The adjoint of copying the equator adds the two.
  void write(bool is_adjoint) {
    for_each_field([&](double* given, double* copy, Index north) {
      std::copy_n(copy, north, given);
      std::copy(copy + north + ring_, copy + points(), given + north);
      if (is_adjoint) std::transform(given + north, given + north + ring_, copy + north, given + north, std::plus());
    });
  }

 private:
  template <class Visit>
  void for_each_field(const Visit& visit) {
    for (Index field = 0; ring_ > 0 && field < fields_; ++field)
      visit(given_ + field * given_points_, copy_.data() + field * points(), (given_points_ - ring_) / 2);
  }

  double* given_;
  Index fields_;
  Index given_points_;
  Index ring_;  ///< The points of the second equator, if there is one.
  std::vector<double> copy_;
};

struct Direction {
  const char* name;
  void (*routine)(ectrans::Arguments&);
  bool writes_grid;
  bool is_adjoint;
};

template <class Arguments>
void transform(Arguments& given, const Direction& direction) {
  const Trans_t& trans = *required("trans", given.trans);
  required("rgp", given.rgp, trans.ngptot);
  Call call;
  call.with("KRESOL", trans.handle).with("LDLATLON", trans.llatlon);
  if (given.nvordiv < 0 || given.nscalar < 0) throw Refusal(Code::error, "nvordiv or nscalar is negative");
  if (given.nvordiv > 0) {
    call.with("PSPVOR", required("rspvor", given.rspvor, trans.nspec2), {given.nvordiv, trans.nspec2});
    call.with("PSPDIV", required("rspdiv", given.rspdiv, trans.nspec2), {given.nvordiv, trans.nspec2});
  }
  if (given.nscalar > 0)
    call.with("PSPSCALAR", required("rspscalar", given.rspscalar, trans.nspec2), {given.nscalar, trans.nspec2});
  Index fields = 2 * given.nvordiv + given.nscalar;
  if constexpr (requires { given.lscalarders; }) {
    call.with("LDSCDERS", given.lscalarders).with("LDUVDER", given.luvder_EW).with("LDVORGP", given.lvordivgp);
    fields += 2 * ((given.lscalarders != 0 ? given.nscalar : 0) + (given.luvder_EW != 0 ? given.nvordiv : 0) +
                   (given.lvordivgp != 0 ? given.nvordiv : 0));
  }
  if (given.lglobal == 0) {
    call.with("KPROMA", given.nproma).with("PGP", given.rgp, {given.nproma, fields, given.ngpblks});
    return call.run(direction.name, direction.routine);
  }
  if (trans.nproc != 1) throw Refusal(Code::error, "lglobal is set, and there is more than one rank");
  WholeFields whole(trans, given.rgp, fields);
  if (!direction.writes_grid) whole.read(direction.is_adjoint);
  call.with("PGP", whole.data(), {whole.points(), fields, 1}).run(direction.name, direction.routine);
  if (direction.writes_grid) whole.write(direction.is_adjoint);
}

/// Adds the fields' roots to a call, and gives the number of those that are whole on this rank.
Index add_roots(Call& call, const Trans_t& trans, const int* roots, int fields, bool distributes) {
  if (fields < 0) throw Refusal(Code::error, "nfld is negative");
  required(distributes ? "nfrom" : "nto", roots);
  call.with("KRESOL", trans.handle).with(distributes ? "KFDISTG" : "KFGATHG", fields);
  call.with(distributes ? "KFROM" : "KTO", roots, {fields});
  return std::count(roots, roots + fields, trans.myproc);
}

template <class Arguments>
void move_grid(const Arguments& given, const int* roots, bool distributes) {
  const Trans_t& trans = *required("trans", given.trans);
  Call call;
  const Index own = add_roots(call, trans, roots, given.nfld, distributes);
  WholeFields whole(trans, own > 0 ? required("rgpg", given.rgpg) : nullptr, own);
  call.with("KPROMA", given.nproma)
      .with("PGP", required("rgp", given.rgp, trans.ngptot), {given.nproma, given.nfld, given.ngpblks});
  call.with("PGPG", whole.data(), {whole.points(), own});
  if (distributes) whole.read(false);
  call.run(distributes ? "DIST_GRID" : "GATH_GRID", distributes ? ectrans::dist_grid : ectrans::gath_grid);
  if (!distributes) whole.write(false);
}

template <class Arguments>
void move_spectra(const Arguments& given, const int* roots, bool distributes) {
  const Trans_t& trans = *required("trans", given.trans);
  Call call;
  const Index own = add_roots(call, trans, roots, given.nfld, distributes);
  call.with("PSPEC", required("rspec", given.rspec, trans.nspec2), {given.nfld, trans.nspec2});
  if (own > 0) call.with("PSPECG", required("rspecg", given.rspecg), {own, trans.nspec2g});
  call.run(distributes ? "DIST_SPEC" : "GATH_SPEC", distributes ? ectrans::dist_spec : ectrans::gath_spec);
}

}  // namespace

extern "C" {

DirTrans_t new_dirtrans(Trans_t* trans) { return arguments_for<DirTrans_t>(trans); }
DirTransAdj_t new_dirtrans_adj(Trans_t* trans) { return arguments_for<DirTransAdj_t>(trans); }
InvTrans_t new_invtrans(Trans_t* trans) { return arguments_for<InvTrans_t>(trans); }
InvTransAdj_t new_invtrans_adj(Trans_t* trans) { return arguments_for<InvTransAdj_t>(trans); }
DistGrid_t new_distgrid(Trans_t* trans) { return arguments_for<DistGrid_t>(trans); }
GathGrid_t new_gathgrid(Trans_t* trans) { return arguments_for<GathGrid_t>(trans); }
DistSpec_t new_distspec(Trans_t* trans) { return arguments_for<DistSpec_t>(trans); }
GathSpec_t new_gathspec(Trans_t* trans) { return arguments_for<GathSpec_t>(trans); }
VorDivToUV_t new_vordiv_to_UV() { return {}; }

SpecNorm_t new_specnorm(Trans_t* trans) {
  auto made = arguments_for<SpecNorm_t>(trans);
  made.nmaster = 1;
  return made;
}

int trans_dirtrans(DirTrans_t* call) {
  return answer_with_code(__func__,
                          [&] { transform(take_once(call), {"DIR_TRANS", ectrans::dir_trans, false, false}); });
}

int trans_dirtrans_adj(DirTransAdj_t* call) {
  return answer_with_code(__func__,
                          [&] { transform(take_once(call), {"DIR_TRANSAD", ectrans::dir_transad, true, true}); });
}

int trans_invtrans(InvTrans_t* call) {
  return answer_with_code(__func__,
                          [&] { transform(take_once(call), {"INV_TRANS", ectrans::inv_trans, true, false}); });
}

int trans_invtrans_adj(InvTransAdj_t* call) {
  return answer_with_code(__func__,
                          [&] { transform(take_once(call), {"INV_TRANSAD", ectrans::inv_transad, false, true}); });
}

int trans_distgrid(DistGrid_t* call) {
  return answer_with_code(__func__, [&] {
    const DistGrid_t& given = take_once(call);
    move_grid(given, given.nfrom, true);
  });
}

int trans_gathgrid(GathGrid_t* call) {
  return answer_with_code(__func__, [&] {
    const GathGrid_t& given = take_once(call);
    move_grid(given, given.nto, false);
  });
}

int trans_distspec(DistSpec_t* call) {
  return answer_with_code(__func__, [&] {
    const DistSpec_t& given = take_once(call);
    move_spectra(given, given.nfrom, true);
  });
}

int trans_gathspec(GathSpec_t* call) {
  return answer_with_code(__func__, [&] {
    const GathSpec_t& given = take_once(call);
    move_spectra(given, given.nto, false);
  });
}

int trans_vordiv_to_UV(VorDivToUV_t* call) {
  return answer_with_code(__func__, [&] {
    const VorDivToUV_t& given = take_once(call);
    if (given.ncoeff == 0 || given.nsmax == 0) throw Refusal(Code::missing, "ncoeff or nsmax is not set");
    const std::initializer_list<Index> extents{given.nfld, given.ncoeff};
    Call made;
    made.with("PSPVOR", required("rspvor", given.rspvor), extents)
        .with("PSPDIV", required("rspdiv", given.rspdiv), extents);
    made.with("PSPU", required("rspu", given.rspu), extents).with("PSPV", required("rspv", given.rspv), extents);
    start();
    made.with("KSMAX", given.nsmax).run("VORDIV_TO_UV", ectrans::vordiv_to_uv);
  });
}

int trans_specnorm(SpecNorm_t* call) {
  return answer_with_code(__func__, [&] {
    const SpecNorm_t& given = take_once(call);
    const Trans_t& trans = *required("trans", given.trans);
    if (given.nfld == 0) return;
    Call made;
    made.with("KRESOL", trans.handle).with("KMASTER", given.nmaster);
    made.with("PSPEC", required("rspec", given.rspec, trans.nspec2), {given.nfld, trans.nspec2});
    if (given.nmaster == trans.myproc) made.with("PNORM", required("rnorm", given.rnorm), {given.nfld});
    if (given.rmet != nullptr) made.with("PMET", given.rmet, {trans.nsmax + 1});
    made.run("SPECNORM", ectrans::specnorm);
  });
}

}  // extern "C"

}  // namespace tesseral::transi
