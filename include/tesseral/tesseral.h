/* The C interface to transforms, spectral operators, column and row layers, and convolutions. The C++ headers say what
 * each operation computes.
 *
 * A function that can fail returns a status, and leaves the cause in tesseral_error_text(). A collective call returns
 * the same status on every rank, unless the handle of the group, mesh or object that it is called on is null.
 * Handles may be destroyed in any order, even after MPI_Finalize, and destroying a null handle does nothing.
 * One thread at a time uses a group and all that is made from it.
 * `options` may be null. `stream` is a cudaStream_t, or null. */
#ifndef TESSERAL_H
#define TESSERAL_H

#include <stdint.h>

#include "tesseral/export.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* ---- Errors ---- */

typedef int32_t tesseral_status;
enum {
  TESSERAL_OK = 0,
  TESSERAL_INVALID_ARGUMENT = 1,
  TESSERAL_SHAPE_MISMATCH = 2,
  TESSERAL_DTYPE_MISMATCH = 3,
  TESSERAL_DEVICE_MISMATCH = 4,
  TESSERAL_OVERLAP = 5,
  TESSERAL_LIMIT_EXCEEDED = 6,
  TESSERAL_RANKS_DISAGREE = 7,
  TESSERAL_OUT_OF_MEMORY = 8,
  TESSERAL_TIMEOUT = 9,
  TESSERAL_COMMUNICATION = 10,
  TESSERAL_UNAVAILABLE = 11,
  TESSERAL_DEVICE_FAILURE = 12,
  TESSERAL_FILE = 13,
  TESSERAL_INTERNAL = 14
};

/* The cause of this thread's last failure. It stays until the thread's next one. */
TESSERAL_API const char* tesseral_error_text(void);
/* Such as "shape_mismatch". */
TESSERAL_API const char* tesseral_status_name(tesseral_status status);
/* "major.minor.patch". */
TESSERAL_API const char* tesseral_version(void);

/* ---- Arrays ---- */

typedef int32_t tesseral_dtype;
enum { TESSERAL_F32 = 0, TESSERAL_F64 = 1, TESSERAL_C64 = 2, TESSERAL_C128 = 3 };
/* For layers and collectives. */
enum { TESSERAL_F16 = 5, TESSERAL_BF16 = 6 };

typedef int32_t tesseral_device_kind;
enum { TESSERAL_CPU = 0, TESSERAL_CUDA = 1 };

enum { TESSERAL_MAX_DIMS = 8 };

/* A borrowed array, with the slowest dimension first. Strides count elements. A null view is one that is left out. */
typedef struct tesseral_view {
  void* data;
  tesseral_dtype dtype;
  tesseral_device_kind device;
  int64_t ndim;
  int64_t shape[TESSERAL_MAX_DIMS];
  int64_t strides[TESSERAL_MAX_DIMS];
} tesseral_view;

/* A row-major array without gaps, on the CPU. The call that takes it checks it. */
TESSERAL_API tesseral_view tesseral_dense_view(const void* data, tesseral_dtype dtype, int ndim, const int64_t* shape);

/* ---- Options ---- */

/* Values by key. The constructor that takes them checks them, and refuses a key that it does not know. */
typedef struct tesseral_options tesseral_options;

TESSERAL_API tesseral_status tesseral_options_create(tesseral_options** options);
TESSERAL_API void tesseral_options_destroy(tesseral_options* options);
/* Also for switches, as 0 or 1. */
TESSERAL_API tesseral_status tesseral_options_set_integer(tesseral_options* options, const char* key, int64_t value);
TESSERAL_API tesseral_status tesseral_options_set_real(tesseral_options* options, const char* key, double value);
/* Also for choices, by name. */
TESSERAL_API tesseral_status tesseral_options_set_text(tesseral_options* options, const char* key, const char* value);
/* For partitions: the entries that each part owns. For "segments": the ring, first point and count of each in turn. */
TESSERAL_API tesseral_status tesseral_options_set_counts(tesseral_options* options, const char* key, int parts,
                                                         const int64_t* counts);

/* ---- Groups and meshes ---- */

typedef struct tesseral_group tesseral_group;
typedef struct tesseral_mesh tesseral_mesh;

typedef struct tesseral_host_message {
  int peer;
  void* data;
  int64_t bytes;
} tesseral_host_message;

/* A host's own way to move bytes between its ranks, in place of MPI. tesseral/host_communicator.hpp says what `start`
 * and `test` must do. Both return 0, or any other number for a failure, which retires the group. */
typedef struct tesseral_host_communicator {
  void* context; /* Passed to each callback. */
  int rank;
  int size;
  int (*start)(void* context, int tag, int64_t send_count, const tesseral_host_message* sends, int64_t receive_count,
               const tesseral_host_message* receives, int64_t* ticket);
  int (*test)(void* context, int64_t ticket, double patience, int* done);
  /* Called once the library needs the context no more, which is never if a group was retired. It may be null. */
  void (*release)(void* context);
} tesseral_host_communicator;

/* This process alone. tesseral_group_from_mpi() is in tesseral/mpi.h. */
TESSERAL_API tesseral_status tesseral_group_self(const tesseral_options* options, tesseral_group** group);
/* From the integer that is a communicator in Fortran. Collective. */
TESSERAL_API tesseral_status tesseral_group_from_fortran(int communicator, const tesseral_options* options,
                                                         tesseral_group** group);
/* The table is copied. Collective. */
TESSERAL_API tesseral_status tesseral_group_from_host(const tesseral_host_communicator* communicator,
                                                      const tesseral_options* options, tesseral_group** group);
/* Collective. */
TESSERAL_API tesseral_status tesseral_group_split(const tesseral_group* group, int color, int key,
                                                  tesseral_group** part);
TESSERAL_API void tesseral_group_destroy(tesseral_group* group);
/* Here and in the other queries, a result that is not needed may be null. */
TESSERAL_API tesseral_status tesseral_group_query(const tesseral_group* group, int* rank, int* size,
                                                  tesseral_device_kind* device);
TESSERAL_API tesseral_status tesseral_group_barrier(const tesseral_group* group);
TESSERAL_API tesseral_status tesseral_group_synchronize(const tesseral_group* group, void* stream);

/* Row-major along named axes, one of whose sizes may be -1. If the axes are "h" and "w" and both are, the mesh is
 * the one whose transforms send least between nodes. Collective. */
TESSERAL_API tesseral_status tesseral_mesh_create(const tesseral_group* group, int axes, const char* const* names,
                                                  const int* sizes, tesseral_mesh** mesh);
/* From a host's own rows and columns: ranks[i] lists the sizes[i] ranks of `group` along this rank's axis i.
 * Collective. */
TESSERAL_API tesseral_status tesseral_mesh_from_ranks(const tesseral_group* group, int axes, const char* const* names,
                                                      const int* sizes, const int* const* ranks, tesseral_mesh** mesh);
/* The ranks that differ from this one only along some axes, as a mesh with those axes. Collective. */
TESSERAL_API tesseral_status tesseral_mesh_submesh(const tesseral_mesh* mesh, int axes, const char* const* names,
                                                   tesseral_mesh** submesh);
TESSERAL_API void tesseral_mesh_destroy(tesseral_mesh* mesh);
TESSERAL_API tesseral_status tesseral_mesh_query(const tesseral_mesh* mesh, const char* axis, int* coordinate,
                                                 int* size);
/* A new handle for the ranks along `axis`, or for all if it is null. */
TESSERAL_API tesseral_status tesseral_mesh_group(const tesseral_mesh* mesh, const char* axis, tesseral_group** group);

/* ---- Grids ---- */

typedef struct tesseral_grid tesseral_grid;

typedef int32_t tesseral_grid_kind;
enum { TESSERAL_GAUSS = 0, TESSERAL_LOBATTO = 1, TESSERAL_EQUIANGULAR = 2, TESSERAL_CELL_CENTERED = 3 };

TESSERAL_API tesseral_status tesseral_grid_create(tesseral_grid_kind kind, int64_t nlat, int64_t nlon,
                                                  const tesseral_options* options, tesseral_grid** grid);
TESSERAL_API tesseral_status tesseral_grid_reduced_gauss(int64_t rings, const int64_t* ring_lengths,
                                                         const tesseral_options* options, tesseral_grid** grid);
TESSERAL_API tesseral_status tesseral_grid_octahedral(int64_t n, const tesseral_options* options, tesseral_grid** grid);
/* In ring order, or in nested order unless `nested` is 0. */
TESSERAL_API tesseral_status tesseral_grid_healpix(int64_t nside, int nested, tesseral_grid** grid);
/* Any rings. Each array has an entry for each ring, and angles are degrees. Null weights are the rings' areas. */
TESSERAL_API tesseral_status tesseral_grid_from_rings(int64_t rings, const double* latitudes, const int64_t* lengths,
                                                      const double* first_longitudes, const double* weights,
                                                      tesseral_grid** grid);
TESSERAL_API void tesseral_grid_destroy(tesseral_grid* grid);
TESSERAL_API tesseral_status tesseral_grid_query(const tesseral_grid* grid, int64_t* rings, int64_t* points,
                                                 int64_t* max_exact_truncation);
/* Fills arrays of `capacity` entries, which is at least the number of rings. Latitudes are degrees north. */
TESSERAL_API tesseral_status tesseral_grid_rings(const tesseral_grid* grid, int64_t capacity, double* latitudes,
                                                 double* weights, int64_t* lengths);
/* Degrees east of each point on one ring. */
TESSERAL_API tesseral_status tesseral_grid_longitudes(const tesseral_grid* grid, int64_t ring, int64_t capacity,
                                                      double* longitudes);

/* ---- Transforms and their layouts ---- */

typedef struct tesseral_transform tesseral_transform;

typedef int32_t tesseral_space;
enum { TESSERAL_SPACE_GRID = 0, TESSERAL_SPACE_COEFFICIENTS = 1 };

/* One rank's part of a field of `ndim` dimensions, 1 or 2. */
typedef struct tesseral_block {
  int64_t ndim;
  int64_t offset[2]; /* The global index of the first entry. A packed block has 0: ask for its orders. */
  int64_t count[2];  /* The entries that the rank owns. */
  int64_t stored[2]; /* The shape of its array: its own entries, then padding. */
  int64_t global_shape[2];
} tesseral_block;

/* The coefficients of one order in a packed array: degrees `order` to T, at `offset` and on. */
typedef struct tesseral_order_run {
  int64_t order;
  int64_t offset;
  int64_t count;
} tesseral_order_run;

/* `count` neighbouring points of one ring, from its point `first` on. */
typedef struct tesseral_segment {
  int64_t ring;
  int64_t first;
  int64_t count;
} tesseral_segment;

/* As a rank in a query: the caller's. */
enum { TESSERAL_THIS_RANK = -1 };

/* A transform of scalars, or of winds. Both are collective over `mesh`. */
TESSERAL_API tesseral_status tesseral_real_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                      int64_t truncation, tesseral_dtype dtype,
                                                      const tesseral_options* options, tesseral_transform** transform);
TESSERAL_API tesseral_status tesseral_vector_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                        int64_t truncation, tesseral_dtype dtype,
                                                        const tesseral_options* options,
                                                        tesseral_transform** transform);
TESSERAL_API void tesseral_transform_destroy(tesseral_transform* transform);

TESSERAL_API tesseral_status tesseral_transform_block(const tesseral_transform* transform, tesseral_space space,
                                                      int rank, tesseral_block* block);
/* The orders of a packed block. With `runs` null, it only counts them. */
TESSERAL_API tesseral_status tesseral_transform_orders(const tesseral_transform* transform, int rank, int64_t capacity,
                                                       tesseral_order_run* runs, int64_t* count);
/* The points of a grid's block, in the order of its array. With `segments` null, it only counts them. */
TESSERAL_API tesseral_status tesseral_transform_segments(const tesseral_transform* transform, int rank,
                                                         int64_t capacity, tesseral_segment* segments, int64_t* count);
/* Which of `levels` levels of the coefficients a rank holds. */
TESSERAL_API tesseral_status tesseral_transform_levels(const tesseral_transform* transform, int64_t levels, int rank,
                                                       int64_t* offset, int64_t* count);
/* The bytes that this rank holds after a call with `fields` fields. */
TESSERAL_API tesseral_status tesseral_transform_memory_use(const tesseral_transform* transform, int64_t fields,
                                                           int64_t* tables, int64_t* workspace);

/* Between whole fields on rank `root` and the ranks' blocks. Collective, like the transforms below. */
TESSERAL_API tesseral_status tesseral_scatter(const tesseral_transform* transform, tesseral_space space,
                                              const tesseral_view* whole, const tesseral_view* block, int root,
                                              void* stream);
TESSERAL_API tesseral_status tesseral_gather(const tesseral_transform* transform, tesseral_space space,
                                             const tesseral_view* block, const tesseral_view* whole, int root,
                                             void* stream);

TESSERAL_API tesseral_status tesseral_analysis(tesseral_transform* sht, const tesseral_view* grid,
                                               const tesseral_view* coefficients, void* stream);
TESSERAL_API tesseral_status tesseral_synthesis(tesseral_transform* sht, const tesseral_view* coefficients,
                                                const tesseral_view* grid, void* stream);
TESSERAL_API tesseral_status tesseral_adjoint_analysis(tesseral_transform* sht, const tesseral_view* coefficients,
                                                       const tesseral_view* grid, void* stream);
TESSERAL_API tesseral_status tesseral_adjoint_synthesis(tesseral_transform* sht, const tesseral_view* grid,
                                                        const tesseral_view* coefficients, void* stream);

TESSERAL_API tesseral_status tesseral_vector_analysis(tesseral_transform* wind, const tesseral_view* u,
                                                      const tesseral_view* v, const tesseral_view* vorticity,
                                                      const tesseral_view* divergence, void* stream);
TESSERAL_API tesseral_status tesseral_vector_synthesis(tesseral_transform* wind, const tesseral_view* vorticity,
                                                       const tesseral_view* divergence, const tesseral_view* u,
                                                       const tesseral_view* v, void* stream);
TESSERAL_API tesseral_status tesseral_vector_adjoint_analysis(tesseral_transform* wind, const tesseral_view* vorticity,
                                                              const tesseral_view* divergence, const tesseral_view* u,
                                                              const tesseral_view* v, void* stream);
TESSERAL_API tesseral_status tesseral_vector_adjoint_synthesis(tesseral_transform* wind, const tesseral_view* u,
                                                               const tesseral_view* v, const tesseral_view* vorticity,
                                                               const tesseral_view* divergence, void* stream);
TESSERAL_API tesseral_status tesseral_horizontal_gradient(tesseral_transform* wind, const tesseral_view* coefficients,
                                                          const tesseral_view* eastward, const tesseral_view* northward,
                                                          void* stream);
TESSERAL_API tesseral_status tesseral_adjoint_horizontal_gradient(tesseral_transform* wind,
                                                                  const tesseral_view* eastward,
                                                                  const tesseral_view* northward,
                                                                  const tesseral_view* coefficients, void* stream);

/* ---- A model's whole step ---- */

typedef int32_t tesseral_set_kind;
enum { TESSERAL_SCALARS = 0, TESSERAL_WINDS = 1 };

/* Scalars or winds, as in tesseral/field_sets.hpp. Start from zeros: a view without data and dimensions is left out.
 * Scalars use the first entry of each pair. */
typedef struct tesseral_field_set {
  tesseral_set_kind kind;
  int32_t blocked;               /* Whether the grid arrays are [blocks, ..., block length]. */
  int32_t accumulates;           /* Whether a call that writes the spectra adds to them instead. */
  tesseral_view spectra[2];      /* The coefficients, or the vorticity and the divergence. */
  tesseral_view values[2];       /* The values, or u and v. */
  tesseral_view eastward[2];     /* Their eastward derivatives. */
  tesseral_view northward;       /* Of scalars. */
  tesseral_view grid_vorticity;  /* Of winds. */
  tesseral_view grid_divergence; /* Of winds. */
  int64_t owner_count;           /* The levels, or 0 for the default owners. */
  const int* owners;             /* The column of the mesh that holds each level's coefficients. */
} tesseral_field_set;

TESSERAL_API tesseral_status tesseral_model_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                       int64_t truncation, tesseral_dtype dtype,
                                                       const tesseral_options* options, tesseral_transform** transform);
TESSERAL_API tesseral_status tesseral_model_analysis(tesseral_transform* model, int64_t count,
                                                     const tesseral_field_set* sets, void* stream);
TESSERAL_API tesseral_status tesseral_model_synthesis(tesseral_transform* model, int64_t count,
                                                      const tesseral_field_set* sets, void* stream);
TESSERAL_API tesseral_status tesseral_model_adjoint_analysis(tesseral_transform* model, int64_t count,
                                                             const tesseral_field_set* sets, void* stream);
TESSERAL_API tesseral_status tesseral_model_adjoint_synthesis(tesseral_transform* model, int64_t count,
                                                              const tesseral_field_set* sets, void* stream);

/* ---- Spectral operators ---- */

typedef struct tesseral_spectral_operators tesseral_spectral_operators;

/* Collective. The three scalings that follow are not, and may run in place. */
TESSERAL_API tesseral_status tesseral_spectral_operators_create(const tesseral_transform* transform,
                                                                tesseral_spectral_operators** operators);
TESSERAL_API void tesseral_spectral_operators_destroy(tesseral_spectral_operators* operators);
TESSERAL_API tesseral_status tesseral_laplacian(tesseral_spectral_operators* operators, const tesseral_view* input,
                                                const tesseral_view* output, void* stream);
TESSERAL_API tesseral_status tesseral_inverse_laplacian(tesseral_spectral_operators* operators,
                                                        const tesseral_view* input, const tesseral_view* output,
                                                        void* stream);
TESSERAL_API tesseral_status tesseral_scale_by_degree(tesseral_spectral_operators* operators, int64_t degrees,
                                                      const double* factors, const tesseral_view* input,
                                                      const tesseral_view* output, void* stream);
TESSERAL_API tesseral_status tesseral_change_truncation(tesseral_spectral_operators* operators,
                                                        const tesseral_view* input,
                                                        const tesseral_spectral_operators* target,
                                                        const tesseral_view* output, void* stream);
/* The results of these four are TESSERAL_F64 arrays on the CPU. */
TESSERAL_API tesseral_status tesseral_power_spectrum(tesseral_spectral_operators* operators,
                                                     const tesseral_view* coefficients, const tesseral_view* power,
                                                     void* stream);
TESSERAL_API tesseral_status tesseral_cross_spectrum(tesseral_spectral_operators* operators, const tesseral_view* first,
                                                     const tesseral_view* second, const tesseral_view* power,
                                                     void* stream);
TESSERAL_API tesseral_status tesseral_kinetic_energy_spectrum(tesseral_spectral_operators* operators,
                                                              const tesseral_view* vorticity,
                                                              const tesseral_view* divergence,
                                                              const tesseral_view* energy, void* stream);
TESSERAL_API tesseral_status tesseral_norm(tesseral_spectral_operators* operators, const tesseral_view* coefficients,
                                           const tesseral_view* norms, void* stream);

/* ---- Column and row layers ---- */

typedef struct tesseral_linear tesseral_linear;

typedef int32_t tesseral_init_kind;
enum { TESSERAL_ZEROS = 0, TESSERAL_KAIMING_UNIFORM = 1, TESSERAL_XAVIER_NORMAL = 2 };

typedef int32_t tesseral_weight_order;
enum { TESSERAL_OUT_IN = 0, TESSERAL_IN_OUT = 1 };

typedef struct tesseral_feature_run {
  int64_t offset;
  int64_t count;
} tesseral_feature_run;

/* Both are collective. */
TESSERAL_API tesseral_status tesseral_column_linear_create(const tesseral_group* group, int64_t in_features,
                                                           int64_t out_features, tesseral_dtype dtype,
                                                           const tesseral_options* options, tesseral_linear** layer);
TESSERAL_API tesseral_status tesseral_row_linear_create(const tesseral_group* group, int64_t in_features,
                                                        int64_t out_features, tesseral_dtype dtype,
                                                        const tesseral_options* options, tesseral_linear** layer);
TESSERAL_API void tesseral_linear_destroy(tesseral_linear* layer);

/* The features of x and y on this rank, and its shard: the weight is [rows, columns], and the bias [rows]. */
TESSERAL_API tesseral_status tesseral_linear_query(const tesseral_linear* layer, int64_t* input_width,
                                                   int64_t* output_width, int64_t* rows, int64_t* columns);
/* The features of the whole layer that the shard holds. With `runs` null, it only counts the runs. */
TESSERAL_API tesseral_status tesseral_linear_shard_features(const tesseral_linear* layer, int64_t capacity,
                                                            tesseral_feature_run* runs, int64_t* count);
TESSERAL_API tesseral_status tesseral_linear_initialize(const tesseral_linear* layer, const tesseral_view* weight,
                                                        const tesseral_view* bias, tesseral_init_kind init,
                                                        uint64_t seed);
TESSERAL_API tesseral_status tesseral_linear_load(const tesseral_linear* layer, const tesseral_view* whole_weight,
                                                  const tesseral_view* whole_bias, const tesseral_view* weight,
                                                  const tesseral_view* bias, tesseral_weight_order order);
/* Collective, like the two that follow. */
TESSERAL_API tesseral_status tesseral_linear_gather(const tesseral_linear* layer, const tesseral_view* weight,
                                                    const tesseral_view* bias, const tesseral_view* whole_weight,
                                                    const tesseral_view* whole_bias, tesseral_weight_order order);
TESSERAL_API tesseral_status tesseral_linear_forward(const tesseral_linear* layer, const tesseral_view* x,
                                                     const tesseral_view* weight, const tesseral_view* bias,
                                                     const tesseral_view* y, void* stream);
/* A gradient that is not needed may be null. Unless `accumulate` is 0, those of the parameters are added to. */
TESSERAL_API tesseral_status tesseral_linear_backward(const tesseral_linear* layer, const tesseral_view* x,
                                                      const tesseral_view* weight, const tesseral_view* bias,
                                                      const tesseral_view* dy, const tesseral_view* weight_gradient,
                                                      const tesseral_view* bias_gradient, const tesseral_view* dx,
                                                      int accumulate, void* stream);

/* ---- Spectral convolutions ---- */

typedef struct tesseral_convolution tesseral_convolution;

/* Between two transforms of scalars, which may be one. With `mesh` and `channel_axis` null, the channels are not
 * divided. Collective over `mesh`, or else over that of the transforms. */
TESSERAL_API tesseral_status tesseral_convolution_create(const tesseral_transform* from, const tesseral_transform* to,
                                                         int64_t in_channels, int64_t out_channels,
                                                         const tesseral_mesh* mesh, const char* channel_axis,
                                                         const tesseral_options* options,
                                                         tesseral_convolution** convolution);
TESSERAL_API void tesseral_convolution_destroy(tesseral_convolution* convolution);

/* The channels of x and y on this rank. `saved` is [saved_lines, ..., channels of x], with the weight's dtype. */
TESSERAL_API tesseral_status tesseral_convolution_query(const tesseral_convolution* convolution,
                                                        tesseral_feature_run* inputs, tesseral_feature_run* outputs,
                                                        int64_t* saved_lines);
/* This rank's part of the weight [degrees, groups, inputs, outputs], in arrays of `capacity` entries, at least 4. */
TESSERAL_API tesseral_status tesseral_convolution_weight_block(const tesseral_convolution* convolution,
                                                               int64_t capacity, int64_t* offsets, int64_t* counts,
                                                               int64_t* stored);
TESSERAL_API tesseral_status tesseral_convolution_initialize(const tesseral_convolution* convolution,
                                                             const tesseral_view* weight, tesseral_init_kind init,
                                                             uint64_t seed);
/* `saved` may be null. Collective, like the next one. */
TESSERAL_API tesseral_status tesseral_convolution_forward(const tesseral_convolution* convolution,
                                                          const tesseral_view* x, const tesseral_view* weight,
                                                          const tesseral_view* y, const tesseral_view* saved,
                                                          void* stream);
/* A gradient that is not needed may be null. Unless `accumulate` is 0, that of the weight is added to. */
TESSERAL_API tesseral_status tesseral_convolution_backward(const tesseral_convolution* convolution,
                                                           const tesseral_view* saved, const tesseral_view* weight,
                                                           const tesseral_view* dy,
                                                           const tesseral_view* weight_gradient,
                                                           const tesseral_view* dx, int accumulate, void* stream);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
