/* Smooths a field by damping its high degrees, on any number of ranks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tesseral/mpi.h>

enum { truncation = 42, nlat = 64, nlon = 128 };

static void check(tesseral_status status) {
  if (status == TESSERAL_OK) return;
  fprintf(stderr, "%s\n", tesseral_error_text());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  tesseral_group* world;
  tesseral_mesh* mesh;
  tesseral_grid* grid;
  tesseral_options* options;
  tesseral_transform* sht;
  tesseral_spectral_operators* operators;
  check(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &world));
  check(tesseral_mesh_create(world, 2, (const char*[]){"h", "w"}, (int[]){-1, 1}, &mesh));
  check(tesseral_grid_create(TESSERAL_GAUSS, nlat, nlon, NULL, &grid));
  check(tesseral_options_create(&options));
  check(tesseral_options_set_text(options, "split", "balanced"));
  check(tesseral_real_sht_create(mesh, grid, truncation, TESSERAL_F64, options, &sht));
  check(tesseral_spectral_operators_create(sht, &operators));

  tesseral_block points, degrees;
  check(tesseral_transform_block(sht, TESSERAL_SPACE_GRID, TESSERAL_THIS_RANK, &points));
  check(tesseral_transform_block(sht, TESSERAL_SPACE_COEFFICIENTS, TESSERAL_THIS_RANK, &degrees));
  double* field = calloc(points.stored[0] * points.stored[1], sizeof(double));
  double* coefficients = calloc(degrees.stored[0] * degrees.stored[1], 2 * sizeof(double));
  const tesseral_view x = tesseral_dense_view(field, TESSERAL_F64, 2, points.stored);
  const tesseral_view a = tesseral_dense_view(coefficients, TESSERAL_C128, 2, degrees.stored);

  /* The sine of the latitude has degree 1, and a mean square of 1/3. */
  double latitudes[nlat], damping[truncation + 1], norm;
  check(tesseral_grid_rings(grid, nlat, latitudes, NULL, NULL));
  for (int64_t i = 0; i < points.count[0] * nlon; ++i)
    field[i] = sin(latitudes[points.offset[0] + i / nlon] * acos(-1) / 180);
  for (int l = 0; l <= truncation; ++l) damping[l] = exp(-0.01 * l * (l + 1));

  check(tesseral_analysis(sht, &x, &a, NULL));
  check(tesseral_scale_by_degree(operators, truncation + 1, damping, &a, &a, NULL));
  check(tesseral_synthesis(sht, &a, &x, NULL));

  int rank, ranks;
  const tesseral_view result = tesseral_dense_view(&norm, TESSERAL_F64, 0, NULL);
  check(tesseral_norm(operators, &a, &result, NULL));
  check(tesseral_group_query(world, &rank, &ranks, NULL));
  if (rank == 0) printf("root mean square on %d ranks: %.6f\n", ranks, norm);

  free(field);
  free(coefficients);
  tesseral_spectral_operators_destroy(operators);
  tesseral_transform_destroy(sht);
  tesseral_options_destroy(options);
  tesseral_grid_destroy(grid);
  tesseral_mesh_destroy(mesh);
  tesseral_group_destroy(world);
  MPI_Finalize();
  return fabs(norm - damping[1] / sqrt(3)) < 1e-12 ? 0 : 1;
}
