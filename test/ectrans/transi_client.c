// Uses ecTrans through its C interface. Its argument is 1 under MPI, and otherwise 0.
// A line "same NAME VALUE" must be the same on both libraries, and "error NAME VALUE" must be rounding on the stand-in.
#include <ectrans/transi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { half = 12, truncation = 11, fields = 2, most_numbers = 1 << 15 };
static const double radius = 2;
static const double pi = 3.14159265358979323846;

static void check(int status) {
  if (status == TRANS_SUCCESS) return;
  fprintf(stderr, "%s\n", trans_error_msg(status));
  exit(1);
}

/// Weights that differ make the sum depend on the order.
static void print_sum(const struct Trans_t* plan, const char* name, const double* numbers, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += numbers[i] * numbers[i] * (1 + sin(i)) + 0.1 * numbers[i] * cos(i);
  if (plan->myproc == 1) printf("same %s %.17g\n", name, sum);
}

static void print_integers(const struct Trans_t* plan, const char* name, const int* numbers, int count) {
  static double converted[most_numbers];
  for (int i = 0; i < count; ++i) converted[i] = numbers[i];
  print_sum(plan, name, converted, count);
}

static void start_octahedral(struct Trans_t* plan) {
  int lengths[2 * half];
  for (int ring = 0; ring < half; ++ring) lengths[ring] = lengths[2 * half - 1 - ring] = 20 + 4 * ring;
  check(trans_new(plan));
  check(trans_set_resol(plan, 2 * half, lengths));
}

static void print_partition(struct Trans_t* plan) {
  check(trans_inquire(plan, "ngptotl,nfrstlat,nlstlat,nptrfrstlat,nsta,nonl"));
  const int rows = plan->ndgl + plan->n_regions_NS - 1;
  print_integers(plan, "ngptotl", plan->ngptotl, plan->n_regions_NS * plan->n_regions_EW);
  print_integers(plan, "nfrstlat", plan->nfrstlat, plan->n_regions_NS);
  print_integers(plan, "nsta", plan->nsta, rows * plan->n_regions_EW);
  print_integers(plan, "nonl", plan->nonl, rows * plan->n_regions_EW);
}

/// From whole fields on the first rank to spectra and back, with the adjoints.
static void run_step(struct Trans_t* plan) {
  static double whole[most_numbers], points[most_numbers], spectra[3][most_numbers], norms[fields];
  const int roots[3 * fields] = {1, 1, 1, 1, 1, 1};
  for (int i = 0; i < 3 * fields * plan->ngptotg; ++i) whole[i] = sin(0.37 * i * i);
  struct DistGrid_t spread = new_distgrid(plan);
  spread.nfld = 3 * fields;
  spread.nfrom = roots;
  spread.rgpg = whole;
  spread.rgp = points;
  check(trans_distgrid(&spread));
#define WITH_ARRAYS(call)                   \
  (call).nscalar = (call).nvordiv = fields; \
  (call).rspscalar = spectra[0];            \
  (call).rspvor = spectra[1];               \
  (call).rspdiv = spectra[2];               \
  (call).rgp = points
  struct DirTrans_t analysis = new_dirtrans(plan);
  WITH_ARRAYS(analysis);
  check(trans_dirtrans(&analysis));
  struct GathSpec_t collect = new_gathspec(plan);
  collect.nfld = fields;
  collect.nto = roots;
  collect.rspec = spectra[1];
  collect.rspecg = whole;
  check(trans_gathspec(&collect));
  print_sum(plan, "vorticity", whole, fields * plan->nspec2g);
  struct DistSpec_t hand_out = new_distspec(plan);
  hand_out.nfld = fields;
  hand_out.nfrom = roots;
  hand_out.rspecg = whole;
  hand_out.rspec = spectra[0];
  check(trans_distspec(&hand_out));
  struct SpecNorm_t norm = new_specnorm(plan);
  norm.nfld = fields;
  norm.rspec = spectra[0];
  norm.rnorm = norms;
  check(trans_specnorm(&norm));
  print_sum(plan, "norms", norms, fields);
  struct InvTrans_t synthesis = new_invtrans(plan);
  WITH_ARRAYS(synthesis);
  synthesis.lscalarders = synthesis.luvder_EW = synthesis.lvordivgp = 1;
  check(trans_invtrans(&synthesis));
  print_sum(plan, "synthesis", points, 9 * fields * plan->ngptot);
  struct InvTransAdj_t back = new_invtrans_adj(plan);
  WITH_ARRAYS(back);
  check(trans_invtrans_adj(&back));
  print_sum(plan, "adjoint_synthesis", spectra[2], fields * plan->nspec2);
  struct DirTransAdj_t forth = new_dirtrans_adj(plan);
  WITH_ARRAYS(forth);
  check(trans_dirtrans_adj(&forth));
  struct GathGrid_t join = new_gathgrid(plan);
  join.nfld = 3 * fields;
  join.nto = roots;
  join.rgp = points;
  join.rgpg = whole;
  check(trans_gathgrid(&join));
  print_sum(plan, "adjoint_analysis", whole, 3 * fields * plan->ngptotg);
}

static void run_gaussian(const char* written_cache, const char* read_cache) {
  struct Trans_t plan;
  start_octahedral(&plan);
  check(trans_set_trunc(&plan, truncation));
  if (written_cache != NULL) check(trans_set_write(&plan, written_cache));
  if (read_cache != NULL) check(trans_set_read(&plan, read_cache));
  check(trans_setup(&plan));
  print_partition(&plan);
  check(trans_inquire(
      &plan, "nmyms,nasm0,nvalue,numpp,npossp,nptrms,nallms,ndim0g,nultpp,nptrls,nnmeng,rmu,rgw,rlapin,ndglu,npms"));
  print_integers(&plan, "nasm0", plan.nasm0, truncation + 1);
  print_integers(&plan, "nvalue", plan.nvalue, plan.nspec2);
  print_sum(&plan, "rgw", plan.rgw, plan.ndgl);
  run_step(&plan);
  check(trans_delete(&plan));
}

/// The scalar is sin(lat) + cos(lat) cos(lon), and the wind turns about the axis through latitude and longitude 0.
static void run_regular(int rows, int columns, int regular_truncation) {
  static double points[most_numbers], spectra[2][3][most_numbers];
  struct Trans_t plan;
  check(trans_new(&plan));
  check(trans_set_resol_lonlat(&plan, columns, rows));
  check(trans_set_trunc(&plan, regular_truncation));
  check(trans_setup(&plan));
  memset(spectra, 0, sizeof(spectra));
  const int order_1 = 2 * (regular_truncation + 1);
  spectra[0][0][2] = 1 / sqrt(3);
  spectra[0][0][order_1] = 1 / sqrt(6);
  spectra[0][1][order_1] = 2 / radius / sqrt(6);
  struct InvTrans_t synthesis = new_invtrans(&plan);
  struct DirTrans_t analysis = new_dirtrans(&plan);
  synthesis.nscalar = synthesis.nvordiv = synthesis.lglobal = analysis.nscalar = analysis.nvordiv = analysis.lglobal =
      1;
  synthesis.rspscalar = spectra[0][0];
  synthesis.rspvor = spectra[0][1];
  synthesis.rspdiv = spectra[0][2];
  analysis.rgp = synthesis.rgp = points;
  check(trans_invtrans(&synthesis));
  const double shift = rows % 2 == 0 ? 0.5 : 0;
  double error = 0;
  for (int point = 0; point < rows * columns; ++point) {
    const int row = point / columns;
    const double latitude = pi / 2 - pi * (row + shift) / (rows - rows % 2);
    const double longitude = 2 * pi * (point % columns + shift) / columns;
    error += fabs(points[point] + sin(latitude) * cos(longitude));
    error += fabs(points[rows * columns + point] - sin(longitude));
    error += fabs(points[2 * rows * columns + point] - sin(latitude) - cos(latitude) * cos(longitude));
  }
  printf("error synthesis_on_%d_rows %g\n", rows, error / (rows * columns));
  analysis.rspscalar = spectra[1][0];
  analysis.rspvor = spectra[1][1];
  analysis.rspdiv = spectra[1][2];
  check(trans_dirtrans(&analysis));
  error = 0;
  for (int i = 0; i < 3 * plan.nspec2; ++i) error += fabs(spectra[1][i % 3][i / 3] - spectra[0][i % 3][i / 3]);
  printf("error analysis_on_%d_rows %g\n", rows, error);
  check(trans_delete(&plan));
}

/// Noise up to a degree and an order at which the plain sum would alias, on any ranks. The truncation may be higher.
static void run_regular_round_trip(int rows, int columns, int top, int degree, int order) {
  static double points[most_numbers], spectra[2][most_numbers];
  struct Trans_t plan;
  check(trans_new(&plan));
  check(trans_set_resol_lonlat(&plan, columns, rows));
  check(trans_set_trunc(&plan, top));
  check(trans_setup(&plan));
  check(trans_inquire(&plan, "nasm0"));
  for (int i = 0; i < 2 * plan.nspec2; ++i) {
    spectra[0][i] = 0;
    spectra[1][i] = 1;
  }
  for (int m = 0; m <= order; ++m) {
    for (int i = 0; plan.nasm0[m] > 0 && i < 4 * (degree + 1 - m); ++i)
      spectra[0][2 * (plan.nasm0[m] - 1) + i] = m == 0 && i % 4 >= 2 ? 0 : sin(0.37 * i * i + m);
  }
  struct InvTrans_t synthesis = new_invtrans(&plan);
  struct DirTrans_t analysis = new_dirtrans(&plan);
  synthesis.nscalar = analysis.nscalar = 2;
  synthesis.nproma = analysis.nproma = 50;
  synthesis.ngpblks = analysis.ngpblks = (plan.ngptot + 49) / 50;
  analysis.rgp = synthesis.rgp = points;
  synthesis.rspscalar = spectra[0];
  analysis.rspscalar = spectra[1];
  check(trans_invtrans(&synthesis));
  check(trans_dirtrans(&analysis));
  double error = 0;
  for (int i = 0; i < 2 * plan.nspec2; ++i) error = fmax(error, fabs(spectra[1][i] - spectra[0][i]));
  if (plan.myproc == 1) printf("error round_trip_on_%d_rows %g\n", rows, error);
  check(trans_delete(&plan));
}

/// Each of these is answered with a code.
static void make_mistakes(struct Trans_t* plan) {
  struct InvTrans_t synthesis = new_invtrans(plan);
  const int without_array = trans_invtrans(&synthesis);
  const int codes[] = {without_array, trans_invtrans(&synthesis), trans_inquire(plan, "nspec2, Colour")};
  print_integers(plan, "codes", codes, 3);
}

int main(int argc, char** argv) {
  const int uses_mpi = argc > 1 && argv[1][0] == '1';
  check(trans_use_mpi(uses_mpi));
  check(trans_set_radius(radius));
  check(trans_init());
  struct Trans_t only_grid;
  start_octahedral(&only_grid);
  check(trans_setup(&only_grid));
  print_partition(&only_grid);
  struct Trans_t only_spectra;
  check(trans_new(&only_spectra));
  check(trans_set_trunc(&only_spectra, truncation));
  check(trans_setup(&only_spectra));
  check(trans_inquire(&only_spectra, "nmyms,nasm0,nvalue"));
  print_integers(&only_spectra, "nmyms", only_spectra.nmyms, only_spectra.nump);
  run_gaussian(NULL, NULL);
  if (!uses_mpi) {
    run_gaussian("cache", NULL);
    run_gaussian(NULL, "cache");
    run_regular(2 * half, 4 * half, truncation);
    run_regular(2 * half + 1, 4 * half, truncation);
    run_regular(2 * half + 1, 4 * half, 2 * half - 2);
    make_mistakes(&only_grid);
  }
  run_regular_round_trip(73, 144, 63, 63, 63);
  run_regular_round_trip(37, 40, 47, 35, 19);
  run_regular_round_trip(24, 48, 31, 23, 23);
  check(trans_delete(&only_grid));
  check(trans_delete(&only_spectra));
  check(trans_finalize());
}
