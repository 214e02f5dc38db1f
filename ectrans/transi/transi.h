/* transi, the C interface of ecTrans, as Tesseral's stand-in has it. Names and layouts are those of ecTrans.
 *
 * Functions return TRANS_SUCCESS, or a code for trans_error_msg(). Ranks, rings and places in arrays count from 1.
 * Spectra are [nspec2][fields], and grid arrays [ngpblks][fields][nproma]. A structure of arguments comes from its new_
 * function, and serves one call. */

#ifndef TESSERAL_ECTRANS_TRANSI_H
#define TESSERAL_ECTRANS_TRANSI_H

#include <stddef.h>

#include "ectrans/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C, and the names are ecTrans's. */

typedef int _bool;

#define TRANS_SUCCESS 0
#define TRANS_FFT992 1
#define TRANS_FFTW 2

/* One resolution. */
struct Trans_t {
  /* Set before trans_setup(). */
  int ndgl;   /* Rings. Without these and nlon, there are only spectra. */
  int* nloen; /* The points of each ring, from malloc(). */
  int nlon;   /* The points of every ring, in its place. */
  int nsmax;  /* The truncation. Without it, there is only a grid. */
#if TESSERAL_ECTRANS_INTERFACE >= 107
  _bool llam; /* A limited area, which is refused. */
#endif
  _bool lsplit; /* Whether two bands of ranks may share a ring. */
  int llatlon;  /* 0 for Gaussian rings, 1 for regular ones with poles, and 2 for regular ones without. */
  int flt;      /* Above 0, the Legendre sums are the butterfly's. */
  int fft;      /* Without effect, like the Legendre cache below. */
  char* readfp;
  char* writefp;
  const void* cache;
  size_t cachesize;

  /* trans_setup() sets the numbers and n_regions, and trans_inquire() the other arrays. Each is TRANS_INQ's argument of
   * the like name. */
  int myproc;
  int nproc;
  int handle;
#if TESSERAL_ECTRANS_INTERFACE < 107
  _bool ldlam;
#endif
  int nspec;
  int nspec2;
  int nspec2g;
  int nspec2mx;
  int nump;
  int ngptot;
  int ngptotg; /* With llatlon = 1, whole fields have the equator once, and the ranks' arrays twice. */
  int ngptotmx;
  int* ngptotl;
  int* nmyms;
  int* nasm0;
  int nprtrw;
  int* numpp;
  int* npossp;
  int* nptrms;
  int* nallms;
  int* ndim0g;
  int* nvalue;
  int n_regions_NS;
  int n_regions_EW;
  int my_region_NS;
  int my_region_EW;
  int* n_regions;
  int* nfrstlat;
  int* nlstlat;
  int nfrstloff;
  int* nptrlat;
  int* nptrfrstlat;
  int* nptrlstlat;
  int nptrfloff;
  int* nsta;
  int* nonl;
  _bool* ldsplitlat;
  int nprtrns;
  int* nultpp;
  int* nptrls;
  int* nnmeng;
  double* rmu;
  double* rgw;
  double* rpnm;
  int nlei3;
  int nspolegl;
  int* npms;
  double* rlapin;
  int* ndglu;
#if TESSERAL_ECTRANS_INTERFACE >= 107
  /* For limited areas. */
  double pexwn;
  double peywn;
  double* pweight;
  int ndgux;
  int nmsmax;
  int* mvalue;
#endif
};

#if TESSERAL_ECTRANS_INTERFACE >= 107
/* For limited areas. */
#define TESSERAL_MEAN_WINDS \
  const double* rmeanu;     \
  const double* rmeanv;
#else
#define TESSERAL_MEAN_WINDS
#endif

/* The grid fields are all u, all v and the scalars. With lglobal, on one rank, rgp holds whole fields. */
#define TESSERAL_DIRECT_MEMBERS \
  const double* rgp;            \
  double* rspscalar;            \
  double* rspvor;               \
  double* rspdiv;               \
  TESSERAL_MEAN_WINDS           \
  int nproma;                   \
  int nscalar;                  \
  int nvordiv;                  \
  int ngpblks;                  \
  int lglobal;                  \
  struct Trans_t* trans;        \
  int count;

struct DirTrans_t {
  TESSERAL_DIRECT_MEMBERS
};

/* The adjoint writes rgp, and clears the spectra. */
struct DirTransAdj_t {
  TESSERAL_DIRECT_MEMBERS
};

/* The grid fields are vorticity and divergence (lvordivgp), u, v, the scalars, their northward derivatives
 * (lscalarders), the eastward ones of u and v (luvder_EW), and those of the scalars (lscalarders). */
#define TESSERAL_INVERSE_OPTIONS \
  int nproma;                    \
  int nscalar;                   \
  int nvordiv;                   \
  int lscalarders;               \
  int luvder_EW;                 \
  int lvordivgp;                 \
  int ngpblks;                   \
  int lglobal;                   \
  struct Trans_t* trans;         \
  int count;

struct InvTrans_t {
  const double* rspscalar;
  const double* rspvor;
  const double* rspdiv;
  TESSERAL_MEAN_WINDS
  double* rgp;
  TESSERAL_INVERSE_OPTIONS
};

/* The adjoint adds to the spectra. */
struct InvTransAdj_t {
  double* rspscalar;
  double* rspvor;
  double* rspdiv;
  TESSERAL_MEAN_WINDS
  const double* rgp;
  TESSERAL_INVERSE_OPTIONS
};

/* Field i is whole on the rank nfrom[i] or nto[i]. A rank's whole fields are [its fields][ngptotg] on the grid, and
 * [nspec2g][its fields] as spectra. */
struct DistGrid_t {
  const double* rgpg;
  double* rgp;
  const int* nfrom;
  int nproma;
  int nfld;
  int ngpblks;
  struct Trans_t* trans;
  int count;
};

struct GathGrid_t {
  double* rgpg;
  const double* rgp;
  const int* nto;
  int nproma;
  int nfld;
  int ngpblks;
  struct Trans_t* trans;
  int count;
};

struct DistSpec_t {
  const double* rspecg;
  double* rspec;
  const int* nfrom;
  int nfld;
  struct Trans_t* trans;
  int count;
};

struct GathSpec_t {
  double* rspecg;
  const double* rspec;
  const int* nto;
  int nfld;
  struct Trans_t* trans;
  int count;
};

/* Gives the spectra of u and v times the cosine of the latitude. Each array is [ncoeff][nfld]. */
struct VorDivToUV_t {
  const double* rspvor;
  const double* rspdiv;
  double* rspu;
  double* rspv;
  int nfld;
  int nsmax;
  int ncoeff;
  int count;
};

/* The rank nmaster gets a norm for each field. rmet may give a weight for each degree. */
struct SpecNorm_t {
  const double* rspec;
  int nmaster;
  const double* rmet;
  double* rnorm;
  int nfld;
  struct Trans_t* trans;
  int count;
};

const char* trans_error_msg(int errcode);

/* These take effect in trans_init(), which the first trans_setup() calls. */
int trans_set_handles_limit(int limit);
int trans_set_radius(double radius);
int trans_set_nprtrv(int nprtrv);
int trans_use_mpi(_bool uses_mpi);
#if TESSERAL_ECTRANS_INTERFACE >= 107
int trans_set_nprgpew(int nprgpew);
int trans_set_leq_regions(_bool ldeq_regions);
#endif
int trans_init(void);
int trans_finalize(void);

int trans_new(struct Trans_t* trans);
int trans_set_resol(struct Trans_t* trans, int ndgl, const int* nloen);
/* An odd nlat has the poles and the equator. */
int trans_set_resol_lonlat(struct Trans_t* trans, int nlon, int nlat);
int trans_set_trunc(struct Trans_t* trans, int nsmax);
#if TESSERAL_ECTRANS_INTERFACE >= 107
/* These two refuse. */
int trans_set_resol_lam(struct Trans_t* trans, int nx, int ny, double dx, double dy);
int trans_set_trunc_lam(struct Trans_t* trans, int trunc_x, int trunc_y);
#endif
int trans_set_read(struct Trans_t* trans, const char* filepath);
int trans_set_write(struct Trans_t* trans, const char* filepath);
int trans_set_cache(struct Trans_t* trans, const void* cache, size_t cachesize);
int trans_setup(struct Trans_t* trans);
/* Fills the members that a list such as "nmyms,rmu" names. */
int trans_inquire(struct Trans_t* trans, const char* varlist);
int trans_delete(struct Trans_t* trans);

struct DirTrans_t new_dirtrans(struct Trans_t* trans);
struct DirTransAdj_t new_dirtrans_adj(struct Trans_t* trans);
struct InvTrans_t new_invtrans(struct Trans_t* trans);
struct InvTransAdj_t new_invtrans_adj(struct Trans_t* trans);
struct DistGrid_t new_distgrid(struct Trans_t* trans);
struct GathGrid_t new_gathgrid(struct Trans_t* trans);
struct DistSpec_t new_distspec(struct Trans_t* trans);
struct GathSpec_t new_gathspec(struct Trans_t* trans);
struct VorDivToUV_t new_vordiv_to_UV(void);
struct SpecNorm_t new_specnorm(struct Trans_t* trans);

int trans_dirtrans(struct DirTrans_t* call);
int trans_dirtrans_adj(struct DirTransAdj_t* call);
int trans_invtrans(struct InvTrans_t* call);
int trans_invtrans_adj(struct InvTransAdj_t* call);
int trans_distgrid(struct DistGrid_t* call);
int trans_gathgrid(struct GathGrid_t* call);
int trans_distspec(struct DistSpec_t* call);
int trans_gathspec(struct GathSpec_t* call);
int trans_vordiv_to_UV(struct VorDivToUV_t* call);
int trans_specnorm(struct SpecNorm_t* call);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
