/* The C interface, on 4 ranks. */
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tesseral/mpi.h>

static int rank;

static void expect(int condition, int line) {
  if (condition) return;
  fprintf(stderr, "rank %d failed at line %d; the last error is: %s\n", rank, line, tesseral_error_text());
  exit(1);
}

#define CHECK(condition) expect(condition, __LINE__)
#define OK(call) CHECK((call) == TESSERAL_OK)
#define FAILS(call, status, part) CHECK((call) == (status) && strstr(tesseral_error_text(), part) != NULL)
#define VIEW(data, dtype, ...) \
  tesseral_dense_view(data, dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

enum { nlat = 8, nlon = 16, degrees = 4 };
static tesseral_group* world;
static tesseral_mesh* mesh;
static tesseral_grid* grid;
static double latitude[nlat], longitude[nlon];

static double radians(double angle) { return angle * acos(-1) / 180; }

static tesseral_options* with_text(const char* key, const char* value) {
  tesseral_options* options;
  OK(tesseral_options_create(&options));
  OK(tesseral_options_set_text(options, key, value));
  return options;
}

static void scalars_have_their_known_coefficients(void) {
  double whole[nlat][nlon], x[4][8], back[4][8], power[degrees];
  double complex a[2][2], b[2][2], all[degrees][degrees];
  for (int j = 0; j < nlat; ++j) {
    for (int k = 0; k < nlon; ++k)
      whole[j][k] = 1 + sin(radians(latitude[j])) + cos(radians(latitude[j])) * cos(radians(longitude[k]));
  }
  const tesseral_view whole_x = VIEW(whole, TESSERAL_F64, nlat, nlon), whole_a = VIEW(all, TESSERAL_C128, 4, 4);
  const tesseral_view own_x = VIEW(x, TESSERAL_F64, 4, 8), own_back = VIEW(back, TESSERAL_F64, 4, 8);
  const tesseral_view own_a = VIEW(a, TESSERAL_C128, 2, 2), own_b = VIEW(b, TESSERAL_C128, 2, 2);
  tesseral_transform* sht;
  OK(tesseral_real_sht_create(mesh, grid, degrees - 1, TESSERAL_F64, NULL, &sht));
  tesseral_block block;
  OK(tesseral_transform_block(sht, TESSERAL_SPACE_GRID, 3, &block));
  CHECK(block.ndim == 2 && block.offset[0] == 4 && block.offset[1] == 8 && block.count[1] == 8 &&
        block.global_shape[0] == 8);

  OK(tesseral_scatter(sht, TESSERAL_SPACE_GRID, rank == 1 ? &whole_x : NULL, &own_x, 1, NULL));
  OK(tesseral_analysis(sht, &own_x, &own_a, NULL));
  OK(tesseral_gather(sht, TESSERAL_SPACE_COEFFICIENTS, &own_a, rank == 2 ? &whole_a : NULL, 2, NULL));
  if (rank == 2) CHECK(cabs(all[0][0] - 3.5449077018110318) + cabs(all[1][1] + 1.447202509116535) < 1e-13);
  OK(tesseral_synthesis(sht, &own_a, &own_back, NULL));
  CHECK(fabs(back[3][5] - x[3][5]) < 1e-13);

  /* Each adjoint undoes the other, as the operations do. */
  OK(tesseral_adjoint_analysis(sht, &own_a, &own_back, NULL));
  CHECK(fabs(back[3][5] - x[3][5]) > 1e-3);
  OK(tesseral_adjoint_synthesis(sht, &own_back, &own_b, NULL));
  CHECK(cabs(b[1][1] - a[1][1]) < 1e-13);

  tesseral_spectral_operators *operators, *lower;
  tesseral_transform* coarse;
  const tesseral_view own_power = VIEW(power, TESSERAL_F64, degrees), mean = VIEW(b, TESSERAL_C128, 1, 1);
  OK(tesseral_spectral_operators_create(sht, &operators));
  OK(tesseral_real_sht_create(mesh, grid, 0, TESSERAL_F64, NULL, &coarse));
  OK(tesseral_spectral_operators_create(coarse, &lower));
  tesseral_transform_destroy(sht);
  tesseral_transform_destroy(coarse);
  OK(tesseral_change_truncation(operators, &own_a, lower, &mean, NULL));
  CHECK(cabs(b[0][0] - (rank == 0 ? 3.5449077018110318 : 0)) < 1e-13);
  OK(tesseral_laplacian(operators, &own_a, &own_a, NULL));
  OK(tesseral_inverse_laplacian(operators, &own_a, &own_a, NULL));
  OK(tesseral_power_spectrum(operators, &own_a, &own_power, NULL));
  CHECK(power[0] == 0 && fabs(power[1] - 2. / 3) < 1e-13);
  FAILS(tesseral_change_truncation(operators, &own_a, rank == 3 ? NULL : lower, &mean, NULL), TESSERAL_INVALID_ARGUMENT,
        "rank 3: target is null");
  tesseral_spectral_operators_destroy(operators);
  tesseral_spectral_operators_destroy(lower);
}

static void packed_winds_have_their_known_coefficients(void) {
  float u[4][8], v[4][8];
  float complex vorticity[4], divergence[4];
  tesseral_options* options = with_text("layout", "packed");
  OK(tesseral_options_set_integer(options, "radius", 1));
  OK(tesseral_options_set_text(options, "preset", "ecmwf"));
  tesseral_transform* wind;
  OK(tesseral_vector_sht_create(mesh, grid, degrees - 1, TESSERAL_F32, options, &wind));
  tesseral_options_destroy(options);
  tesseral_order_run run;
  int64_t count;
  OK(tesseral_transform_orders(wind, TESSERAL_THIS_RANK, 1, &run, &count));
  CHECK(count == 1 && run.count == degrees - run.order);
  FAILS(tesseral_transform_orders(wind, 0, 0, &run, NULL), TESSERAL_INVALID_ARGUMENT, "capacity is 0");

  for (int i = 0; i < 32; ++i) u[i / 8][i % 8] = v[i / 8][i % 8] = (float)cos(radians(latitude[rank / 2 * 4 + i / 8]));
  const tesseral_view east = VIEW(u, TESSERAL_F32, 4, 8), north = VIEW(v, TESSERAL_F32, 4, 8);
  const tesseral_view curl = VIEW(vorticity, TESSERAL_C64, run.count), div = VIEW(divergence, TESSERAL_C64, run.count);
  OK(tesseral_vector_analysis(wind, &east, &north, &curl, &div, NULL));
  if (run.order == 0) CHECK(cabs(vorticity[1] - 2 / sqrt(3)) + cabs(divergence[1] + 2 / sqrt(3)) < 1e-6);
  OK(tesseral_horizontal_gradient(wind, &curl, &east, &north, NULL));
  CHECK(fabsf(u[1][1]) + fabs(v[1][1] - 2 * cos(radians(latitude[rank / 2 * 4 + 1]))) < 1e-5);
  FAILS(tesseral_analysis(wind, &east, &curl, NULL), TESSERAL_INVALID_ARGUMENT, "one of winds");
  tesseral_transform_destroy(wind);
}

/* The cosine of the latitude times that of the longitude, whose mean square is 1 / 3. */
static void healpix_and_listed_rings_give_a_known_spectrum(void) {
  double north[7], east[7], on_ring[8], whole[48], x[12], power[3];
  double complex a[2][2];
  int64_t lengths[7], limit;
  tesseral_grid* grids[2];
  OK(tesseral_grid_healpix(2, 0, &grids[0]));
  OK(tesseral_grid_query(grids[0], NULL, NULL, &limit));
  CHECK(limit == 4);
  OK(tesseral_grid_rings(grids[0], 7, north, NULL, lengths));
  for (int j = 0, point = 0; j < 7; ++j) {
    OK(tesseral_grid_longitudes(grids[0], j, 8, on_ring));
    east[j] = on_ring[0];
    for (int k = 0; k < lengths[j]; ++k) whole[point++] = cos(radians(north[j])) * cos(radians(on_ring[k]));
  }
  OK(tesseral_grid_from_rings(7, north, lengths, east, NULL, &grids[1]));
  const tesseral_view all = VIEW(whole, TESSERAL_F64, 48), own_x = VIEW(x, TESSERAL_F64, 12);
  const tesseral_view own_a = VIEW(a, TESSERAL_C128, 2, 2), by_degree = VIEW(power, TESSERAL_F64, 3);
  for (int i = 0; i < 2; ++i) {
    tesseral_transform* sht;
    tesseral_spectral_operators* operators;
    OK(tesseral_real_sht_create(mesh, grids[i], 2, TESSERAL_F64, NULL, &sht));
    OK(tesseral_spectral_operators_create(sht, &operators));
    OK(tesseral_scatter(sht, TESSERAL_SPACE_GRID, &all, &own_x, 0, NULL));
    OK(tesseral_analysis(sht, &own_x, &own_a, NULL));
    OK(tesseral_cross_spectrum(operators, &own_a, &own_a, &by_degree, NULL));
    CHECK(power[0] + fabs(power[1] - 1. / 3) + power[2] < 1e-12);
    tesseral_spectral_operators_destroy(operators);
    tesseral_transform_destroy(sht);
    tesseral_grid_destroy(grids[i]);
  }
  FAILS(tesseral_grid_healpix(3, 1, &grids[0]), TESSERAL_INVALID_ARGUMENT, "power of 2");
  FAILS(tesseral_grid_from_rings(7, north, lengths, NULL, NULL, &grids[0]), TESSERAL_INVALID_ARGUMENT,
        "first_longitudes");
}

static void a_column_and_a_row_layer_give_the_dense_products(void) {
  tesseral_linear *up, *down;
  tesseral_options* options;
  OK(tesseral_options_create(&options));
  OK(tesseral_options_set_integer(options, "bias", 0));
  OK(tesseral_column_linear_create(world, 1, 4, TESSERAL_F64, options, &up));
  OK(tesseral_row_linear_create(world, 4, 1, TESSERAL_F64, options, &down));
  tesseral_options_destroy(options);
  tesseral_feature_run run;
  OK(tesseral_linear_shard_features(up, 1, &run, NULL));
  CHECK(run.offset == rank && run.count == 1);

  double whole[4] = {1, 2, 3, 4}, numbers[7] = {3, 0, 0, 0, 0, 10, 0};
  tesseral_view one[7];
  for (int i = 0; i < 7; ++i) one[i] = VIEW(numbers + i, TESSERAL_F64, 1, 1);
  enum { x, weight, hidden, y, dy, weight_gradient, dx };
  const tesseral_view column = VIEW(whole, TESSERAL_F64, 4, 1);
  OK(tesseral_linear_load(up, &column, NULL, one + weight, NULL, TESSERAL_OUT_IN));
  OK(tesseral_linear_forward(up, one + x, one + weight, NULL, one + hidden, NULL));
  OK(tesseral_linear_forward(down, one + hidden, one + weight, NULL, one + y, NULL));
  CHECK(numbers[y] == 90);
  numbers[dy] = 1;
  OK(tesseral_linear_backward(up, one + x, one + weight, NULL, one + dy, one + weight_gradient, NULL, one + dx, 1,
                              NULL));
  CHECK(numbers[weight_gradient] == 13 && numbers[dx] == 10);
  OK(tesseral_linear_gather(down, one + hidden, NULL, &column, NULL, TESSERAL_IN_OUT));
  CHECK(whole[0] == 3 && whole[3] == 12);
  FAILS(tesseral_linear_initialize(up, one + weight, NULL, 7, 0), TESSERAL_INVALID_ARGUMENT, "is 7");
  FAILS(tesseral_linear_load(up, &column, NULL, one + weight, NULL, 7), TESSERAL_INVALID_ARGUMENT, "is 7");
  tesseral_linear_destroy(up);
  tesseral_linear_destroy(down);
}

static void one_ranks_fault_fails_all_and_the_next_call_works(void) {
  const int odd = rank == 2;
  tesseral_options* misspelt = with_text("devise", "cpu");
  tesseral_options* mode = with_text("mode", "approximate");
  tesseral_group* group = world;
  tesseral_transform* sht;
  tesseral_mesh* other;
  FAILS(tesseral_group_from_mpi(MPI_COMM_WORLD, odd ? misspelt : NULL, &group), TESSERAL_INVALID_ARGUMENT,
        "rank 2: option devise is not one of device,");
  CHECK(group == NULL);
  FAILS(tesseral_mesh_create(world, 1, (const char*[]){odd ? NULL : "h"}, (int[]){4}, &other),
        TESSERAL_INVALID_ARGUMENT, "rank 2");
  FAILS(tesseral_real_sht_create(mesh, grid, 3, TESSERAL_F64, odd ? mode : NULL, &sht), TESSERAL_INVALID_ARGUMENT,
        "one of exact, quadrature");
  FAILS(tesseral_real_sht_create(mesh, odd ? NULL : grid, 3, TESSERAL_F64, NULL, &sht), TESSERAL_INVALID_ARGUMENT,
        "rank 2: grid is null");
  FAILS(tesseral_real_sht_create(mesh, grid, 3, odd ? 77 : TESSERAL_F64, NULL, &sht), TESSERAL_DTYPE_MISMATCH,
        "rank 2");
  FAILS(tesseral_real_sht_create(mesh, grid, 3, TESSERAL_F64, NULL, odd ? NULL : &sht), TESSERAL_INVALID_ARGUMENT,
        "rank 2");
  OK(tesseral_real_sht_create(mesh, grid, 3, TESSERAL_F64, NULL, &sht));

  double x[4][8] = {{0}};
  double complex a[2][2];
  const tesseral_view good = VIEW(x, TESSERAL_F64, 4, 8), out = VIEW(a, TESSERAL_C128, 2, 2);
  tesseral_view bad[] = {good, good, good, good, good, good, good};
  const tesseral_status statuses[] = {TESSERAL_DTYPE_MISMATCH,   TESSERAL_SHAPE_MISMATCH,   TESSERAL_DEVICE_MISMATCH,
                                      TESSERAL_INVALID_ARGUMENT, TESSERAL_INVALID_ARGUMENT, TESSERAL_INVALID_ARGUMENT,
                                      TESSERAL_INVALID_ARGUMENT};
  bad[0].dtype = TESSERAL_F32;
  bad[1].shape[1] = 7;
  bad[2].device = TESSERAL_CUDA;
  bad[3].device = 9;
  bad[4].dtype = -5;
  bad[5] = VIEW(x, TESSERAL_F64, 1, 1, 1, 1, 1, 1, 1, 4, 8);
  bad[6].data = NULL;
  for (int i = 0; i < 7; ++i) FAILS(tesseral_analysis(sht, odd ? bad + i : &good, &out, NULL), statuses[i], "rank 2");
  FAILS(tesseral_analysis(sht, &good, odd ? NULL : &out, NULL), TESSERAL_INVALID_ARGUMENT, "rank 2");
  FAILS(tesseral_gather(sht, odd ? 5 : TESSERAL_SPACE_GRID, &good, NULL, 2, NULL), TESSERAL_INVALID_ARGUMENT,
        "space is 5");
  OK(tesseral_analysis(sht, &good, &out, NULL));
  tesseral_transform_destroy(sht);
  tesseral_options_destroy(misspelt);
  tesseral_options_destroy(mode);
}

static void* fail_in_another_thread(void* unused) {
  CHECK(tesseral_error_text()[0] == '\0');
  FAILS(tesseral_group_barrier(NULL), TESSERAL_INVALID_ARGUMENT, "group is null");
  return unused;
}

static void local_faults_are_errors(void) {
  tesseral_grid* made;
  tesseral_group* group;
  tesseral_options* options = with_text("south_first", "yes");
  FAILS(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &group), TESSERAL_INVALID_ARGUMENT, "MPI is not running");
  FAILS(tesseral_group_from_fortran(0, NULL, &group), TESSERAL_INVALID_ARGUMENT, "MPI is not running");
  FAILS(tesseral_grid_create(TESSERAL_GAUSS, 8, 16, options, &made), TESSERAL_INVALID_ARGUMENT, "must be a switch");
  FAILS(tesseral_options_set_real(options, NULL, 1), TESSERAL_INVALID_ARGUMENT, "key is null");
  FAILS(tesseral_options_set_counts(options, "points", -1, NULL), TESSERAL_INVALID_ARGUMENT, "negative");
  FAILS(tesseral_grid_reduced_gauss(2, (int64_t[]){4, 8}, NULL, &made), TESSERAL_INVALID_ARGUMENT, "ring");
  FAILS(tesseral_analysis(NULL, NULL, NULL, NULL), TESSERAL_INVALID_ARGUMENT, "transform is null");
  FAILS(tesseral_norm(NULL, NULL, NULL, NULL), TESSERAL_INVALID_ARGUMENT, "operators is null");
  FAILS(tesseral_linear_forward(NULL, NULL, NULL, NULL, NULL, NULL), TESSERAL_INVALID_ARGUMENT, "layer is null");
  FAILS(tesseral_grid_create(12, 8, 16, NULL, &made), TESSERAL_INVALID_ARGUMENT, "kind is 12");
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_in_another_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(strstr(tesseral_error_text(), "kind is 12") != NULL);
  CHECK(strcmp(tesseral_status_name(TESSERAL_INTERNAL), "internal") == 0);
  tesseral_options_destroy(options);
  tesseral_transform_destroy(NULL);
}

/* f = sin(lat) + cos(lat) cos(lon) on the unit sphere. Each rank owns two rings, the southern one first. */
static void a_step_on_listed_segments_gives_known_derivatives(void) {
  enum { length = 12, blocks = 3, untouched = 99 };
  const int64_t segments[] = {nlat - 1 - rank, 0, nlon, rank, 0, nlon};
  tesseral_options* options = with_text("layout", "packed_by_level");
  OK(tesseral_options_set_counts(options, "segments", 6, segments));
  OK(tesseral_options_set_real(options, "radius", 1));
  tesseral_transform* model;
  OK(tesseral_model_sht_create(mesh, grid, degrees - 1, TESSERAL_F64, options, &model));
  tesseral_segment listed[2];
  int64_t count;
  OK(tesseral_transform_segments(model, 3, 2, listed, &count));
  CHECK(count == 2 && listed[0].ring == 4 && listed[1].ring == 3 && listed[1].count == nlon);

  double fields[3][blocks * length], spectrum[2 * 10];
  for (int i = 0; i < blocks * length; ++i) {
    const double lat = radians(latitude[i < nlon ? segments[0] : rank]), lon = radians(longitude[i % nlon]);
    fields[0][i] = i < 2 * nlon ? sin(lat) + cos(lat) * cos(lon) : NAN;
    fields[1][i] = fields[2][i] = untouched;
  }
  tesseral_block modes;
  OK(tesseral_transform_block(model, TESSERAL_SPACE_COEFFICIENTS, TESSERAL_THIS_RANK, &modes));
  const int owner = 1;
  tesseral_field_set set = {.kind = TESSERAL_SCALARS, .blocked = 1, .owner_count = 1, .owners = &owner};
  if (rank % 2 == owner) set.spectra[0] = VIEW(spectrum, TESSERAL_F64, 2 * modes.count[0], 1);
  set.values[0] = VIEW(fields[0], TESSERAL_F64, blocks, 1, length);
  OK(tesseral_model_analysis(model, 1, &set, NULL));
  set.eastward[0] = VIEW(fields[1], TESSERAL_F64, blocks, 1, length);
  set.northward = VIEW(fields[2], TESSERAL_F64, blocks, 1, length);
  OK(tesseral_model_synthesis(model, 1, &set, NULL));
  for (int i = 0; i < blocks * length; ++i) {
    const double lat = radians(latitude[i < nlon ? segments[0] : rank]), lon = radians(longitude[i % nlon]);
    CHECK(fabs(fields[1][i] - (i < 2 * nlon ? -sin(lon) : untouched)) < 1e-13);
    CHECK(fabs(fields[2][i] - (i < 2 * nlon ? cos(lat) - sin(lat) * cos(lon) : untouched)) < 1e-13);
  }
  OK(tesseral_model_adjoint_synthesis(model, 1, &set, NULL));
  FAILS(tesseral_model_adjoint_analysis(model, 1, &set, NULL), TESSERAL_INVALID_ARGUMENT, "only synthesis");
  FAILS(tesseral_model_synthesis(model, 1, rank == 2 ? NULL : &set, NULL), TESSERAL_INVALID_ARGUMENT, "rank 2: sets");
  FAILS(tesseral_analysis(model, &set.values[0], &set.spectra[0], NULL), TESSERAL_INVALID_ARGUMENT, "field sets");
  set.kind = rank == 1 ? TESSERAL_WINDS : TESSERAL_SCALARS;
  FAILS(tesseral_model_synthesis(model, 1, &set, NULL), TESSERAL_INVALID_ARGUMENT, "only scalars");
  tesseral_transform_destroy(model);
  tesseral_options_destroy(options);
}

/* The constant is degree 0, and the sine of the latitude degree 1. Output channel o multiplies degree l by l + o. */
static void a_convolution_scales_each_degree(void) {
  double x[4][8], y[2][4][8], dx[4][8], weight[2][2], gradient[2][2], saved[8];
  tesseral_transform* sht;
  tesseral_options* options;
  tesseral_convolution* convolution;
  OK(tesseral_real_sht_create(mesh, grid, degrees - 1, TESSERAL_F64, NULL, &sht));
  OK(tesseral_options_create(&options));
  OK(tesseral_options_set_integer(options, "complex_weights", 0));
  FAILS(tesseral_convolution_create(sht, rank == 2 ? NULL : sht, 1, 2, NULL, NULL, options, &convolution),
        TESSERAL_INVALID_ARGUMENT, "rank 2: to is null");
  OK(tesseral_convolution_create(sht, sht, 1, 2, NULL, NULL, options, &convolution));
  tesseral_transform_destroy(sht);
  tesseral_feature_run outputs;
  int64_t lines, offsets[4], stored[4];
  OK(tesseral_convolution_query(convolution, NULL, &outputs, &lines));
  OK(tesseral_convolution_weight_block(convolution, 4, offsets, NULL, stored));
  CHECK(outputs.count == 2 && lines <= 8 && offsets[0] == rank - rank % 2 && stored[0] == 2 && stored[3] == 2);
  const tesseral_view own_x = VIEW(x, TESSERAL_F64, 1, 4, 8), own_dx = VIEW(dx, TESSERAL_F64, 1, 4, 8);
  const tesseral_view own_y = VIEW(y, TESSERAL_F64, 2, 4, 8), kept = VIEW(saved, TESSERAL_F64, lines, 1);
  const tesseral_view own_weight = tesseral_dense_view(weight, TESSERAL_F64, 4, stored);
  const tesseral_view own_gradient = tesseral_dense_view(gradient, TESSERAL_F64, 4, stored);
  OK(tesseral_convolution_initialize(convolution, &own_weight, TESSERAL_KAIMING_UNIFORM, 1));
  CHECK(weight[1][1] != 0 && fabs(weight[1][1]) < 1);
  for (int i = 0; i < 4; ++i) weight[i / 2][i % 2] = (double)(offsets[0] + (i >> 1) + i % 2);
  for (int i = 0; i < 32; ++i) x[i / 8][i % 8] = 1 + sin(radians(latitude[rank / 2 * 4 + i / 8]));

  OK(tesseral_convolution_forward(convolution, &own_x, &own_weight, &own_y, &kept, NULL));
  CHECK(fabs(y[0][1][2] - (x[1][2] - 1)) + fabs(y[1][1][2] - (2 * x[1][2] - 1)) < 1e-13);
  /* For the sum of y, the weight of degree 0 has the sum of the constant as its gradient. */
  for (int i = 0; i < 64; ++i) y[i / 32][i / 8 % 4][i % 8] = 1;
  OK(tesseral_convolution_backward(convolution, &kept, &own_weight, &own_y, &own_gradient, &own_dx, 0, NULL));
  CHECK(fabs(gradient[0][1] - (rank < 2 ? nlat * nlon : 0)) < 1e-11);
  tesseral_convolution_destroy(convolution);
  tesseral_options_destroy(options);
}

/* A host's communicator that happens to be made of MPI's messages. Tickets are rows of `requests`, used in turn. */
typedef struct {
  MPI_Comm comm;
  MPI_Request requests[8][8];
  int counts[8];
  int started;
  int fails;
  int releases;
} Post;

static int start_messages(void* context, int tag, int64_t send_count, const tesseral_host_message* sends,
                          int64_t receive_count, const tesseral_host_message* receives, int64_t* ticket) {
  Post* post = context;
  if (post->fails) return 42;
  *ticket = post->started++ % 8;
  post->counts[*ticket] = (int)(send_count + receive_count);
  MPI_Request* request = post->requests[*ticket];
  for (const tesseral_host_message* m = receives; m < receives + receive_count; ++m)
    MPI_Irecv(m->data, (int)m->bytes, MPI_BYTE, m->peer, tag, post->comm, request++);
  for (const tesseral_host_message* m = sends; m < sends + send_count; ++m)
    MPI_Isend(m->data, (int)m->bytes, MPI_BYTE, m->peer, tag, post->comm, request++);
  return 0;
}

static int test_messages(void* context, int64_t ticket, double patience, int* done) {
  Post* post = context;
  (void)patience;
  return MPI_Testall(post->counts[ticket], post->requests[ticket], done, MPI_STATUSES_IGNORE);
}

static void release_post(void* context) { ++((Post*)context)->releases; }

static void a_table_of_callbacks_serves_as_mpi_does(void) {
  static Post post;
  MPI_Comm_dup(MPI_COMM_WORLD, &post.comm);
  tesseral_host_communicator table = {&post, rank, 4, start_messages, test_messages, release_post};
  tesseral_group* hosted;
  tesseral_mesh* on_mpi = mesh;
  tesseral_options* bad = with_text("device", "tpu");
  FAILS(tesseral_group_from_host(&table, rank == 2 ? bad : NULL, &hosted), TESSERAL_INVALID_ARGUMENT, "rank 2");
  tesseral_options_destroy(bad);
  CHECK(post.releases == 1);

  OK(tesseral_group_from_host(&table, NULL, &hosted));
  const int column[] = {rank % 2, rank % 2 + 2}, row[] = {rank / 2 * 2, rank / 2 * 2 + 1};
  OK(tesseral_mesh_from_ranks(hosted, 2, (const char*[]){"h", "w"}, (int[]){2, 2}, (const int*[]){column, row}, &mesh));
  tesseral_group_destroy(hosted);
  scalars_have_their_known_coefficients();
  CHECK(post.releases == 1);
  tesseral_mesh_destroy(mesh);
  CHECK(post.releases == 2);
  mesh = on_mpi;

  OK(tesseral_group_from_host(&table, NULL, &hosted));
  post.fails = 1;
  FAILS(tesseral_group_barrier(hosted), TESSERAL_COMMUNICATION, "start() returned 42");
  FAILS(tesseral_group_barrier(hosted), TESSERAL_COMMUNICATION, "retired");
  tesseral_group_destroy(hosted);
  CHECK(post.releases == 2);
  table.rank = 4;
  FAILS(tesseral_group_from_host(&table, NULL, &hosted), TESSERAL_INVALID_ARGUMENT, "rank 4 of 4");
  table.test = NULL;
  FAILS(tesseral_group_from_host(&table, NULL, &hosted), TESSERAL_INVALID_ARGUMENT, "is null");
}

int main(int argc, char** argv) {
  local_faults_are_errors();
  MPI_Init(&argc, &argv);
  int ranks, coordinate;
  OK(tesseral_group_from_mpi(MPI_COMM_WORLD, NULL, &world));
  OK(tesseral_group_query(world, &rank, &ranks, NULL));
  CHECK(ranks == 4);
  OK(tesseral_mesh_create(world, 2, (const char*[]){"h", "w"}, (int[]){2, -1}, &mesh));
  OK(tesseral_mesh_query(mesh, "w", &coordinate, NULL));
  CHECK(coordinate == rank % 2);
  OK(tesseral_grid_create(TESSERAL_GAUSS, nlat, nlon, NULL, &grid));
  OK(tesseral_grid_rings(grid, nlat, latitude, NULL, NULL));
  OK(tesseral_grid_longitudes(grid, 0, nlon, longitude));

  scalars_have_their_known_coefficients();
  packed_winds_have_their_known_coefficients();
  a_step_on_listed_segments_gives_known_derivatives();
  healpix_and_listed_rings_give_a_known_spectrum();
  a_column_and_a_row_layer_give_the_dense_products();
  a_convolution_scales_each_degree();
  one_ranks_fault_fails_all_and_the_next_call_works();
  a_table_of_callbacks_serves_as_mpi_does();

  MPI_Finalize();
  tesseral_group_destroy(world);
  tesseral_mesh_destroy(mesh);
  tesseral_grid_destroy(grid);
  return 0;
}
