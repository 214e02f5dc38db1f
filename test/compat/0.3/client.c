/* A client of what the C interface gained in version 0.3. Run it on 2 ranks. It needs no stored file. */
#include <stdio.h>
#include <tesseral/mpi.h>

static void expect(const char* what, double value, double wanted) {
  if (value - wanted < 1e-11 && wanted - value < 1e-11) return;
  fprintf(stderr, "%s: %.15g, not %.15g\n", what, value, wanted);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(tesseral_status status) { expect(tesseral_error_text(), status, TESSERAL_OK); }

/* At T0 a field is its mean, and a convolution multiplies that by its one weight. Each rank has 6 of the 12 points. */
static void constant_field(const tesseral_mesh* mesh, const tesseral_grid* grid, int rank) {
  tesseral_transform* sht;
  tesseral_spectral_operators* operators;
  check(tesseral_real_sht_create(mesh, grid, 0, TESSERAL_F64, NULL, &sht));
  check(tesseral_spectral_operators_create(sht, &operators));
  double x[6] = {3, 3, 3, 3, 3, 3}, y[6], a[2], power = 0;
  const tesseral_view x_view = tesseral_dense_view(x, TESSERAL_F64, 2, (int64_t[]){1, 6});
  const tesseral_view y_view = tesseral_dense_view(y, TESSERAL_F64, 2, (int64_t[]){1, 6});
  const tesseral_view a_view = tesseral_dense_view(a, TESSERAL_C128, 3, (int64_t[]){1, 1, 1});
  const tesseral_view power_view = tesseral_dense_view(&power, TESSERAL_F64, 2, (int64_t[]){1, 1});
  check(tesseral_analysis(sht, &x_view, &a_view, NULL));
  check(tesseral_cross_spectrum(operators, &a_view, &a_view, &power_view, NULL));
  expect("the mean square", power, 9);

  tesseral_convolution* convolution;
  tesseral_feature_run inputs, outputs;
  int64_t lines, offsets[4], counts[4], stored[4];
  check(tesseral_convolution_create(sht, sht, 1, 1, NULL, NULL, NULL, &convolution));
  check(tesseral_convolution_query(convolution, &inputs, &outputs, &lines));
  check(tesseral_convolution_weight_block(convolution, 4, offsets, counts, stored));
  expect("this rank's degrees", (double)counts[0], 1 - rank);
  double weight[2] = {2, 0}, saved[2], gradient[2];
  const tesseral_view weight_view = tesseral_dense_view(weight, TESSERAL_C128, 4, stored);
  const tesseral_view gradient_view = tesseral_dense_view(gradient, TESSERAL_C128, 4, stored);
  const tesseral_view saved_view = tesseral_dense_view(saved, TESSERAL_C128, 2, (int64_t[]){lines, 1});
  check(tesseral_convolution_forward(convolution, &x_view, &weight_view, &y_view, &saved_view, NULL));
  expect("the product", y[5], 6);
  check(
      tesseral_convolution_backward(convolution, &saved_view, &weight_view, &x_view, &gradient_view, &y_view, 0, NULL));
  expect("the input's gradient", y[5], 6);
  if (rank == 0) expect("the weight's gradient", gradient[0], 12 * 9);
  tesseral_convolution_destroy(convolution);
  tesseral_spectral_operators_destroy(operators);
  tesseral_transform_destroy(sht);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  tesseral_group* world;
  tesseral_mesh* mesh;
  tesseral_grid* grids[2];
  check(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &world));
  check(tesseral_mesh_create(world, 2, (const char*[]){"h", "w"}, (int[]){2, 1}, &mesh));
  check(tesseral_grid_healpix(1, 1, &grids[0]));
  check(tesseral_grid_from_rings(2, (double[]){30, -30}, (int64_t[]){6, 6}, (double[]){0, 15}, NULL, &grids[1]));
  for (int i = 0; i < 2; ++i) {
    constant_field(mesh, grids[i], rank);
    tesseral_grid_destroy(grids[i]);
  }
  tesseral_mesh_destroy(mesh);
  tesseral_group_destroy(world);
  MPI_Finalize();
  return 0;
}
