/* A client of the C interface of version 0.1. Run it on 2 ranks. It needs no stored file. */
#include <stdio.h>
#include <string.h>
#include <tesseral/mpi.h>

static void expect(const char* what, double value, double wanted) {
  if (value - wanted < 1e-11 && wanted - value < 1e-11) return;
  fprintf(stderr, "%s: %.15g, not %.15g\n", what, value, wanted);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(tesseral_status status) { expect(tesseral_error_text(), status, TESSERAL_OK); }

static void transforms(const tesseral_mesh* mesh) {
  enum { nlat = 5, nlon = 8, truncation = 3 };
  /* sqrt(1/2), sqrt(1/6) and the cosines of multiples of 45 degrees, so that the program links without libm. */
  const double r = 0.7071067811865475, root_sixth = 0.408248290463863, cosine[] = {1, r, 0, -r, -1, -r, 0, r};
  tesseral_grid* grid;
  tesseral_options* options;
  tesseral_transform *sht, *wind;
  tesseral_spectral_operators* operators;
  check(tesseral_grid_create(TESSERAL_EQUIANGULAR, nlat, nlon, NULL, &grid));
  check(tesseral_options_create(&options));
  check(tesseral_options_set_text(options, "layout", "packed"));
  check(tesseral_options_set_text(options, "normalization", "four_pi"));
  check(tesseral_options_set_integer(options, "phase", 0));
  check(tesseral_options_set_real(options, "radius", 2));
  check(tesseral_options_set_counts(options, "longitudes", 2, (int64_t[]){5, 3}));
  check(tesseral_real_sht_create(mesh, grid, truncation, TESSERAL_F64, options, &sht));
  check(tesseral_vector_sht_create(mesh, grid, truncation, TESSERAL_F64, options, &wind));
  check(tesseral_spectral_operators_create(sht, &operators));

  tesseral_block points, modes;
  double lat[nlat], lon[nlon], field[nlat][nlon], east[nlat * nlon], north[nlat * nlon], packed[20], power[4];
  check(tesseral_transform_block(sht, TESSERAL_SPACE_GRID, TESSERAL_THIS_RANK, &points));
  check(tesseral_transform_block(sht, TESSERAL_SPACE_COEFFICIENTS, TESSERAL_THIS_RANK, &modes));
  check(tesseral_grid_rings(grid, nlat, lat, NULL, NULL));
  check(tesseral_grid_longitudes(grid, 0, nlon, lon));
  expect("latitude", lat[1], 45);
  expect("longitude", lon[3], 135);
  for (int j = 0; j < nlat; ++j)
    for (int k = 0; k < nlon; ++k) field[j][k] = 3 + cosine[(j + 6) % 8] * cosine[k];
  const tesseral_view whole = tesseral_dense_view(field, TESSERAL_F64, 2, points.global_shape);
  const tesseral_view u = tesseral_dense_view(east, TESSERAL_F64, 2, points.stored);
  const tesseral_view v = tesseral_dense_view(north, TESSERAL_F64, 2, points.stored);
  const tesseral_view a = tesseral_dense_view(packed, TESSERAL_C128, 1, modes.stored);
  const tesseral_view spectrum = tesseral_dense_view(power, TESSERAL_F64, 1, (int64_t[]){truncation + 1});
  check(tesseral_scatter(sht, TESSERAL_SPACE_GRID, &whole, &u, 0, NULL));
  check(tesseral_analysis(sht, &u, &a, NULL));
  tesseral_order_run runs[truncation + 1];
  int64_t count;
  check(tesseral_transform_orders(sht, TESSERAL_THIS_RANK, truncation + 1, runs, &count));
  for (int i = 0; i < count; ++i)
    expect("a(m, m)", packed[2 * runs[i].offset], (double[]){3, root_sixth, 0, 0}[runs[i].order]);
  check(tesseral_power_spectrum(operators, &a, &spectrum, NULL));
  for (int l = 0; l <= truncation; ++l) expect("power", power[l], (double[]){9, 1.0 / 3, 0, 0}[l]);
  check(tesseral_horizontal_gradient(wind, &a, &u, &v, NULL));
  expect("eastward derivative", east[1], cosine[(points.offset[1] + 3) % 8] / 2);
  check(tesseral_laplacian(operators, &a, &a, NULL));
  check(tesseral_synthesis(sht, &a, &u, NULL));
  expect("Laplacian", east[points.stored[1]], -(field[1][points.offset[1]] - 3) / 2);
  const tesseral_status status = tesseral_analysis(sht, &whole, &a, NULL);
  expect("status", status, TESSERAL_SHAPE_MISMATCH);
  expect("status name", strcmp(tesseral_status_name(status), "shape_mismatch") == 0, 1);
  tesseral_grid_destroy(grid);
  tesseral_options_destroy(options);
  tesseral_transform_destroy(sht);
  tesseral_transform_destroy(wind);
  tesseral_spectral_operators_destroy(operators);
}

static void layer(const tesseral_group* group, int rank) {
  tesseral_linear* column;
  int64_t shape[2];
  const double matrix[] = {1, 2, 3, 4}, input[] = {1, 10};
  double shard[2], output[1], gradient[2];
  check(tesseral_column_linear_create(group, 2, 2, TESSERAL_F64, NULL, &column));
  check(tesseral_linear_query(column, NULL, NULL, &shape[0], &shape[1]));
  const tesseral_view whole = tesseral_dense_view(matrix, TESSERAL_F64, 2, (int64_t[]){2, 2});
  const tesseral_view w = tesseral_dense_view(shard, TESSERAL_F64, 2, shape);
  const tesseral_view b = tesseral_dense_view((double[]){0}, TESSERAL_F64, 1, shape);
  const tesseral_view x = tesseral_dense_view(input, TESSERAL_F64, 1, &shape[1]);
  const tesseral_view y = tesseral_dense_view(output, TESSERAL_F64, 1, shape);
  const tesseral_view dx = tesseral_dense_view(gradient, TESSERAL_F64, 1, &shape[1]);
  check(tesseral_linear_load(column, &whole, &x, &w, &b, TESSERAL_OUT_IN)); /* x doubles as the whole bias. */
  check(tesseral_linear_forward(column, &x, &w, &b, &y, NULL));
  expect("forward", output[0], rank == 0 ? 21 + 1 : 43 + 10);
  check(tesseral_linear_backward(column, &x, &w, &b, &y, NULL, NULL, &dx, 0, NULL));
  expect("backward", gradient[1], 2 * 22 + 4 * 53);
  tesseral_linear_destroy(column);
}

int main(int argc, char** argv) {
  tesseral_group* world;
  tesseral_mesh* mesh;
  int rank, size;
  MPI_Init(&argc, &argv);
  check(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &world));
  check(tesseral_group_query(world, &rank, &size, NULL));
  expect("ranks", size, 2);
  check(tesseral_mesh_create(world, 2, (const char*[]){"h", "w"}, (int[]){1, -1}, &mesh));
  transforms(mesh);
  layer(world, rank);
  tesseral_mesh_destroy(mesh);
  tesseral_group_destroy(world);
  return MPI_Finalize();
}
