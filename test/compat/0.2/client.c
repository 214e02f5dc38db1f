/* A client of what the C interface gained in version 0.2. Run it on 2 ranks. It needs no stored file. */
#include <stdio.h>
#include <tesseral/mpi.h>

static void expect(const char* what, double value, double wanted) {
  if (value - wanted < 1e-11 && wanted - value < 1e-11) return;
  fprintf(stderr, "%s: %.15g, not %.15g\n", what, value, wanted);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(tesseral_status status) { expect(tesseral_error_text(), status, TESSERAL_OK); }

/* Each rank lists one hemisphere of Gauss 2 x 4, and holds its 4 points in 2 blocks of 3. */
static void step(const tesseral_mesh* mesh, int rank) {
  tesseral_grid* grid;
  tesseral_options* options;
  tesseral_transform* model;
  check(tesseral_grid_create(TESSERAL_GAUSS, 2, 4, NULL, &grid));
  check(tesseral_options_create(&options));
  check(tesseral_options_set_text(options, "preset", "ecmwf"));
  check(tesseral_options_set_text(options, "layout", "packed_by_level"));
  check(tesseral_options_set_text(options, "short_rings", "nyquist"));
  check(tesseral_options_set_text(options, "legendre", "butterfly"));
  check(tesseral_options_set_text(options, "mode", "interpolant"));
  check(tesseral_options_set_real(options, "radius", 1));
  check(tesseral_options_set_counts(options, "segments", 3, (int64_t[]){1 - rank, 0, 4}));
  check(tesseral_model_sht_create(mesh, grid, 1, TESSERAL_F64, options, &model));

  /* The sines of the two latitudes are +-sqrt(1/3), and the harmonic (1, 0) is sqrt(3) times the sine. */
  const double sign = rank == 0 ? -1 : 1, root_two = 1.4142135623730951;
  const int owners[] = {1};
  const int64_t blocks[] = {2, 1, 3}, reals[] = {6, rank};
  double t[6], east[6], north[6], u[6], v[6], curl[6];
  double coefficients[6] = {5, 0, 2, 0, 0, 0}, vorticity[6] = {0, 0, 2, 0, 0, 0}, divergence[6] = {0};
  tesseral_field_set sets[2] = {{.kind = TESSERAL_SCALARS}, {.kind = TESSERAL_WINDS}};
  for (int i = 0; i < 2; ++i) {
    sets[i].blocked = 1;
    sets[i].owner_count = 1;
    sets[i].owners = owners;
  }
  sets[0].spectra[0] = tesseral_dense_view(coefficients, TESSERAL_F64, 2, reals);
  sets[0].values[0] = tesseral_dense_view(t, TESSERAL_F64, 3, blocks);
  sets[0].eastward[0] = tesseral_dense_view(east, TESSERAL_F64, 3, blocks);
  sets[0].northward = tesseral_dense_view(north, TESSERAL_F64, 3, blocks);
  sets[1].spectra[0] = tesseral_dense_view(vorticity, TESSERAL_F64, 2, reals);
  sets[1].spectra[1] = tesseral_dense_view(divergence, TESSERAL_F64, 2, reals);
  sets[1].values[0] = tesseral_dense_view(u, TESSERAL_F64, 3, blocks);
  sets[1].values[1] = tesseral_dense_view(v, TESSERAL_F64, 3, blocks);
  sets[1].grid_vorticity = tesseral_dense_view(curl, TESSERAL_F64, 3, blocks);
  check(tesseral_model_synthesis(model, 2, sets, NULL));
  expect("the scalar", t[3], 5 + 2 * sign);
  expect("its eastward derivative", east[3], 0);
  expect("its northward derivative", north[3], 2 * root_two);
  expect("u", u[3], root_two);
  expect("the vorticity on the grid", curl[3], 2 * sign);

  sets[0].eastward[0] = sets[0].northward = (tesseral_view){0};
  sets[0].accumulates = 1;
  check(tesseral_model_analysis(model, 1, sets, NULL));
  if (rank == 1) expect("the mean, added to itself", coefficients[0], 10);
  sets[0].accumulates = 0;
  check(tesseral_model_adjoint_synthesis(model, 1, sets, NULL));
  if (rank == 1) expect("the sum of the values", coefficients[0], 40);
  check(tesseral_model_adjoint_analysis(model, 1, sets, NULL));
  expect("their weighted spread", t[0], 5 + 2 * sign);
  tesseral_transform_destroy(model);
  tesseral_options_destroy(options);
  tesseral_grid_destroy(grid);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  tesseral_group* world;
  tesseral_mesh* mesh;
  const int* const lines[] = {(int[]){rank}, (int[]){0, 1}};
  check(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &world));
  check(tesseral_mesh_from_ranks(world, 2, (const char*[]){"h", "w"}, (int[]){1, 2}, lines, &mesh));
  step(mesh, rank);
  tesseral_mesh_destroy(mesh);
  tesseral_group_destroy(world);
  MPI_Finalize();
  return 0;
}
