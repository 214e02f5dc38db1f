/** @file
 * The C interface to transforms, spectral operators, column and row layers, and convolutions.
 *
 * A function that can fail returns a status, and leaves the cause in tesseral_error_text(). A constructor writes its
 * handle through its last argument, or null after a failure. A view that does not fit gives TESSERAL_SHAPE_MISMATCH,
 * TESSERAL_DTYPE_MISMATCH, TESSERAL_DEVICE_MISMATCH or TESSERAL_OVERLAP.
 *
 * Only the functions that say so are collective: all ranks call them, in the same order. They return the same status on
 * every rank, unless the handle of the group, mesh or object that they are called on is null.
 *
 * Handles may be destroyed in any order, even after MPI_Finalize, and destroying a null handle does nothing.
 * One thread at a time uses a group and all that is made from it.
 *
 * `options` may be null, and so may a result of a `_query` function that is not needed. `stream` is a cudaStream_t, or
 * null. T is a transform's truncation: its highest degree. */
#ifndef TESSERAL_H
#define TESSERAL_H

#include <stdint.h>

#include "tesseral/export.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* ---- Errors ---- */

/** TESSERAL_OK, or the kind of a failure. tesseral::Status says what each means. */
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

/** The cause of this thread's last failure. It stays until the thread's next one. */
TESSERAL_API const char* tesseral_error_text(void);
/** The name of a status, such as "shape_mismatch". */
TESSERAL_API const char* tesseral_status_name(tesseral_status status);
/** The library's version, as "major.minor.patch". */
TESSERAL_API const char* tesseral_version(void);

/* ---- Arrays ---- */

/** An element type. C64 is a pair of F32, and C128 a pair of F64. F16 and BF16 are for layers. */
typedef int32_t tesseral_dtype;
enum { TESSERAL_F32 = 0, TESSERAL_F64 = 1, TESSERAL_C64 = 2, TESSERAL_C128 = 3, TESSERAL_F16 = 5, TESSERAL_BF16 = 6 };

/** Where memory lies. TESSERAL_CUDA means the group's GPU. */
typedef int32_t tesseral_device_kind;
enum { TESSERAL_CPU = 0, TESSERAL_CUDA = 1 };

/** The most dimensions of a view. */
enum { TESSERAL_MAX_DIMS = 8 };

/** A borrowed array, with the slowest dimension first. Strides count elements. A null view is one that is left out. */
typedef struct tesseral_view {
  void* data;                         /**< The first element. */
  tesseral_dtype dtype;               /**< The elements' type. */
  tesseral_device_kind device;        /**< Where they lie. */
  int64_t ndim;                       /**< The number of dimensions. */
  int64_t shape[TESSERAL_MAX_DIMS];   /**< The first `ndim` entries are the extents. */
  int64_t strides[TESSERAL_MAX_DIMS]; /**< They may be negative, or in an input 0. */
} tesseral_view;

/** A row-major array without gaps, on the CPU. The call that takes it checks it. */
TESSERAL_API tesseral_view tesseral_dense_view(const void* data, tesseral_dtype dtype, int ndim, const int64_t* shape);

/* ---- Options ---- */

/** Values by key. The constructor that takes them checks them, and refuses a key that it does not know. */
typedef struct tesseral_options tesseral_options;

/** Makes options without any key. */
TESSERAL_API tesseral_status tesseral_options_create(tesseral_options** options);
/** Frees the options. What was made with them does not need them. */
TESSERAL_API void tesseral_options_destroy(tesseral_options* options);
/** Sets a key to an integer, or a switch to 0 or 1. Here and below, a key's earlier value is replaced. */
TESSERAL_API tesseral_status tesseral_options_set_integer(tesseral_options* options, const char* key, int64_t value);
/** Sets a key such as "radius" or "timeout" to a number. */
TESSERAL_API tesseral_status tesseral_options_set_real(tesseral_options* options, const char* key, double value);
/** Sets a key to a text, or to the name of a choice. The text is copied. */
TESSERAL_API tesseral_status tesseral_options_set_text(tesseral_options* options, const char* key, const char* value);
/** Sets a key to a list of `parts` numbers. For a partition, they are the entries that each part owns. For
 * "segments", they are the ring, first point and count of each in turn. */
TESSERAL_API tesseral_status tesseral_options_set_counts(tesseral_options* options, const char* key, int parts,
                                                         const int64_t* counts);

/* ---- Groups and meshes ---- */

/** A set of ranks that compute together, each on one device. Its options are the keys of tesseral::GroupOptions. */
typedef struct tesseral_group tesseral_group;
/** The ranks of a group, arranged along named axes. */
typedef struct tesseral_mesh tesseral_mesh;

/** One message that a host sends or receives. */
typedef struct tesseral_host_message {
  int peer;      /**< The other rank. */
  void* data;    /**< In the library's own memory, on the CPU. */
  int64_t bytes; /**< At least 1, and the same at both ends. */
} tesseral_host_message;

/** A host's own way to move bytes between its ranks, in place of MPI. `start` and `test` return 0, or any other
 * number for a failure, which retires the group. */
typedef struct tesseral_host_communicator {
  void* context; /**< Passed to each callback. */
  int rank;      /**< This process's number, from 0. */
  int size;      /**< The number of ranks. */
  /** Starts the messages and writes a ticket for them, as tesseral::HostCommunicator::start() does. */
  int (*start)(void* context, int tag, int64_t send_count, const tesseral_host_message* sends, int64_t receive_count,
               const tesseral_host_message* receives, int64_t* ticket);
  /** Writes whether a ticket's messages are done, as tesseral::HostCommunicator::test() does. */
  int (*test)(void* context, int64_t ticket, double patience, int* done);
  /** Called once the library needs the context no more, which is never if a group was retired. It may be null. */
  void (*release)(void* context);
} tesseral_host_communicator;

/** A group of this process alone. It needs no MPI_Init. For several ranks, see tesseral_group_from_mpi(). */
TESSERAL_API tesseral_status tesseral_group_self(const tesseral_options* options, tesseral_group** group);
/** A group of the ranks of a communicator, given as Fortran's integer. A build without MPI returns
 * TESSERAL_UNAVAILABLE. Collective. */
TESSERAL_API tesseral_status tesseral_group_from_fortran(int communicator, const tesseral_options* options,
                                                         tesseral_group** group);
/** A group whose messages the host carries. The table is copied. Collective. */
TESSERAL_API tesseral_status tesseral_group_from_host(const tesseral_host_communicator* communicator,
                                                      const tesseral_options* options, tesseral_group** group);
/** One new group for each `color`, which is at least 0. Its ranks are ordered by `key`, and then by their rank in
 * `group`. Collective. */
TESSERAL_API tesseral_status tesseral_group_split(const tesseral_group* group, int color, int key,
                                                  tesseral_group** part);
/** Frees the handle. */
TESSERAL_API void tesseral_group_destroy(tesseral_group* group);
/** This process's rank from 0, the number of ranks, and where this rank computes. */
TESSERAL_API tesseral_status tesseral_group_query(const tesseral_group* group, int* rank, int* size,
                                                  tesseral_device_kind* device);
/** Returns when every rank has called it. Collective. */
TESSERAL_API tesseral_status tesseral_group_barrier(const tesseral_group* group);
/** Returns when this rank's work on the stream is done, with a failure if any of it failed. */
TESSERAL_API tesseral_status tesseral_group_synchronize(const tesseral_group* group, void* stream);

/** Arranges the ranks row-major along `axes` named axes. The sizes multiply to the group's, and one may be -1 for
 * whatever does so. If the axes are "h" and "w" and both are -1, the mesh is the one whose transforms send least
 * between nodes. Collective. */
TESSERAL_API tesseral_status tesseral_mesh_create(const tesseral_group* group, int axes, const char* const* names,
                                                  const int* sizes, tesseral_mesh** mesh);
/** From a host's own rows and columns: ranks[i] lists the sizes[i] ranks of `group` along this rank's axis i.
 * Collective. */
TESSERAL_API tesseral_status tesseral_mesh_from_ranks(const tesseral_group* group, int axes, const char* const* names,
                                                      const int* sizes, const int* const* ranks, tesseral_mesh** mesh);
/** The ranks that differ from this one only along some axes, as a mesh with those axes. Collective. */
TESSERAL_API tesseral_status tesseral_mesh_submesh(const tesseral_mesh* mesh, int axes, const char* const* names,
                                                   tesseral_mesh** submesh);
/** Frees the handle. */
TESSERAL_API void tesseral_mesh_destroy(tesseral_mesh* mesh);
/** This rank's position along `axis`, from 0, and the ranks along it. */
TESSERAL_API tesseral_status tesseral_mesh_query(const tesseral_mesh* mesh, const char* axis, int* coordinate,
                                                 int* size);
/** A new handle for the ranks along `axis`, or for all if it is null. */
TESSERAL_API tesseral_status tesseral_mesh_group(const tesseral_mesh* mesh, const char* axis, tesseral_group** group);

/* ---- Grids ---- */

/** Rings of equally spaced points, which count from 0. Its options are the keys of tesseral::GridOptions. More than
 * 32,768 rings, or 65,536 points on one, give TESSERAL_LIMIT_EXCEEDED. */
typedef struct tesseral_grid tesseral_grid;

/** The latitudes of a full grid, which tesseral::GridKind describes. */
typedef int32_t tesseral_grid_kind;
enum { TESSERAL_GAUSS = 0, TESSERAL_LOBATTO = 1, TESSERAL_EQUIANGULAR = 2, TESSERAL_CELL_CENTERED = 3 };

/** A full grid, whose fields are [lat, lon]. */
TESSERAL_API tesseral_status tesseral_grid_create(tesseral_grid_kind kind, int64_t nlat, int64_t nlon,
                                                  const tesseral_options* options, tesseral_grid** grid);
/** A reduced grid on Gauss-Legendre latitudes, whose fields are [points], ring after ring. The `rings` lengths are
 * the same from both poles. */
TESSERAL_API tesseral_status tesseral_grid_reduced_gauss(int64_t rings, const int64_t* ring_lengths,
                                                         const tesseral_options* options, tesseral_grid** grid);
/** The reduced grid that ECMWF calls O and `n`, such as O320. It has 2 n rings. */
TESSERAL_API tesseral_status tesseral_grid_octahedral(int64_t n, const tesseral_options* options, tesseral_grid** grid);
/** HEALPix, whose fields are [12 nside^2 pixels]: in ring order if `nested` is 0, and otherwise nested. nside is at
 * most 8,192, and a power of 2 if nested. */
TESSERAL_API tesseral_status tesseral_grid_healpix(int64_t nside, int nested, tesseral_grid** grid);
/** Any rings, from north to south or the reverse. Each array has an entry for each ring, and angles are degrees.
 * Weights sum to 2, and null ones are the rings' areas. Fields are [points], ring after ring. */
TESSERAL_API tesseral_status tesseral_grid_from_rings(int64_t rings, const double* latitudes,
                                                      const int64_t* ring_lengths, const double* first_longitudes,
                                                      const double* weights, tesseral_grid** grid);
/** Frees the handle. */
TESSERAL_API void tesseral_grid_destroy(tesseral_grid* grid);
/** The number of rings, the points on all of them, and the highest triangular truncation that exact analysis
 * reaches. */
TESSERAL_API tesseral_status tesseral_grid_query(const tesseral_grid* grid, int64_t* rings, int64_t* points,
                                                 int64_t* max_exact_truncation);
/** Each ring's latitude in degrees north, quadrature weight and number of points. The arrays have `capacity`
 * entries, at least one for each ring, or are null. */
TESSERAL_API tesseral_status tesseral_grid_rings(const tesseral_grid* grid, int64_t capacity, double* latitudes,
                                                 double* weights, int64_t* lengths);
/** Degrees east of each point on one ring. The array has `capacity` entries, at least one for each point. */
TESSERAL_API tesseral_status tesseral_grid_longitudes(const tesseral_grid* grid, int64_t ring, int64_t capacity,
                                                      double* longitudes);

/* ---- Transforms and their layouts ---- */

/** A grid and a spectrum, each divided over a mesh of two axes, H and W. Its options are the keys of
 * tesseral::TransformOptions and tesseral::SpectrumOptions, "max_order" and "preset".
 *
 * A grid array is real [..., block], and coefficients are complex [..., block], where tesseral_transform_block()
 * gives each block's stored shape. By default the blocks are [lat, lon] and [l, m]. All arrays of a call have the
 * same leading dimensions. Padding and entries with m > l are ignored on input and are 0 on output. A call that is
 * meant for another kind of transform returns TESSERAL_INVALID_ARGUMENT. */
typedef struct tesseral_transform tesseral_transform;

/** One side of a transform. */
typedef int32_t tesseral_space;
enum { TESSERAL_SPACE_GRID = 0, TESSERAL_SPACE_COEFFICIENTS = 1 };

/** One rank's part of a field of `ndim` dimensions, 1 or 2. */
typedef struct tesseral_block {
  int64_t ndim;            /**< The entries that count in the arrays below. */
  int64_t offset[2];       /**< The global index of the first entry. A packed block has 0: ask for its orders. */
  int64_t count[2];        /**< The entries that the rank owns. */
  int64_t stored[2];       /**< The shape of its array: its own entries, then padding. */
  int64_t global_shape[2]; /**< The shape of a whole field. */
} tesseral_block;

/** The coefficients of one order in a packed array: degrees `order` to T, at `offset` and on. */
typedef struct tesseral_order_run {
  int64_t order;  /**< The order m. */
  int64_t offset; /**< Where degree m lies in the rank's array. */
  int64_t count;  /**< The number of degrees, T + 1 - m. */
} tesseral_order_run;

/** `count` neighbouring points of one ring, from its point `first` on. */
typedef struct tesseral_segment {
  int64_t ring;  /**< The ring, from 0. */
  int64_t first; /**< Its first point on that ring, from 0. */
  int64_t count; /**< The number of points. */
} tesseral_segment;

/** As a rank in a query: the caller's. */
enum { TESSERAL_THIS_RANK = -1 };

/** A transform of scalars, up to the degree `truncation`. `dtype` is TESSERAL_F32 or TESSERAL_F64. A truncation that
 * the grid cannot carry gives TESSERAL_LIMIT_EXCEEDED. Collective over `mesh`. */
TESSERAL_API tesseral_status tesseral_real_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                      int64_t truncation, tesseral_dtype dtype,
                                                      const tesseral_options* options, tesseral_transform** transform);
/** A transform of winds, with the arguments of tesseral_real_sht_create(). Collective over `mesh`. */
TESSERAL_API tesseral_status tesseral_vector_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                        int64_t truncation, tesseral_dtype dtype,
                                                        const tesseral_options* options,
                                                        tesseral_transform** transform);
/** Frees the handle of any kind of transform. */
TESSERAL_API void tesseral_transform_destroy(tesseral_transform* transform);

/** The part of a field that `rank` holds, which may be TESSERAL_THIS_RANK. */
TESSERAL_API tesseral_status tesseral_transform_block(const tesseral_transform* transform, tesseral_space space,
                                                      int rank, tesseral_block* block);
/** The orders of a rank's packed coefficients, ascending. `runs` has `capacity` entries. If it is null, the call
 * only counts them. A layout that is not packed gives TESSERAL_INVALID_ARGUMENT. */
TESSERAL_API tesseral_status tesseral_transform_orders(const tesseral_transform* transform, int rank, int64_t capacity,
                                                       tesseral_order_run* runs, int64_t* count);
/** The points of a rank's grid arrays, in their order. `segments` has `capacity` entries. If it is null, the call
 * only counts them. A nested grid gives TESSERAL_INVALID_ARGUMENT. */
TESSERAL_API tesseral_status tesseral_transform_segments(const tesseral_transform* transform, int rank,
                                                         int64_t capacity, tesseral_segment* segments, int64_t* count);
/** Which of `levels` levels of the coefficients a rank holds: all, unless the layout is packed_by_level. */
TESSERAL_API tesseral_status tesseral_transform_levels(const tesseral_transform* transform, int64_t levels, int rank,
                                                       int64_t* offset, int64_t* count);
/** The bytes that this rank holds after a call with `fields` fields. */
TESSERAL_API tesseral_status tesseral_transform_memory_use(const tesseral_transform* transform, int64_t fields,
                                                           int64_t* tables, int64_t* workspace);

/** Divides whole fields on rank `root` into the ranks' blocks. `whole` is [..., global shape], and may be null on
 * the other ranks. `block` is [..., stored shape]. Collective. */
TESSERAL_API tesseral_status tesseral_scatter(const tesseral_transform* transform, tesseral_space space,
                                              const tesseral_view* whole, const tesseral_view* block, int root,
                                              void* stream);
/** Joins the ranks' blocks into whole fields on rank `root`, in the shapes of tesseral_scatter(). Collective. */
TESSERAL_API tesseral_status tesseral_gather(const tesseral_transform* transform, tesseral_space space,
                                             const tesseral_view* block, const tesseral_view* whole, int root,
                                             void* stream);

/** Projects grid fields onto the harmonics. Collective. */
TESSERAL_API tesseral_status tesseral_analysis(tesseral_transform* sht, const tesseral_view* grid,
                                               const tesseral_view* coefficients, void* stream);
/** Sums the harmonics at the grid's points. Collective. */
TESSERAL_API tesseral_status tesseral_synthesis(tesseral_transform* sht, const tesseral_view* coefficients,
                                                const tesseral_view* grid, void* stream);
/** The transpose of tesseral_analysis(). Collective. */
TESSERAL_API tesseral_status tesseral_adjoint_analysis(tesseral_transform* sht, const tesseral_view* coefficients,
                                                       const tesseral_view* grid, void* stream);
/** The transpose of tesseral_synthesis(). Collective. */
TESSERAL_API tesseral_status tesseral_adjoint_synthesis(tesseral_transform* sht, const tesseral_view* grid,
                                                        const tesseral_view* coefficients, void* stream);

/** From eastward and northward winds to the coefficients of their vorticity and divergence. These are in 1/s for a
 * wind in m/s and a radius in metres. Collective. */
TESSERAL_API tesseral_status tesseral_vector_analysis(tesseral_transform* wind, const tesseral_view* u,
                                                      const tesseral_view* v, const tesseral_view* vorticity,
                                                      const tesseral_view* divergence, void* stream);
/** The eastward and northward winds that have this vorticity and divergence. Collective. */
TESSERAL_API tesseral_status tesseral_vector_synthesis(tesseral_transform* wind, const tesseral_view* vorticity,
                                                       const tesseral_view* divergence, const tesseral_view* u,
                                                       const tesseral_view* v, void* stream);
/** The transpose of tesseral_vector_analysis(). Collective. */
TESSERAL_API tesseral_status tesseral_vector_adjoint_analysis(tesseral_transform* wind, const tesseral_view* vorticity,
                                                              const tesseral_view* divergence, const tesseral_view* u,
                                                              const tesseral_view* v, void* stream);
/** The transpose of tesseral_vector_synthesis(). Collective. */
TESSERAL_API tesseral_status tesseral_vector_adjoint_synthesis(tesseral_transform* wind, const tesseral_view* u,
                                                               const tesseral_view* v, const tesseral_view* vorticity,
                                                               const tesseral_view* divergence, void* stream);
/** The derivatives of a scalar field towards the east and the north, on the grid, per unit of the radius's length.
 * It needs a transform of winds. Collective. */
TESSERAL_API tesseral_status tesseral_horizontal_gradient(tesseral_transform* wind, const tesseral_view* coefficients,
                                                          const tesseral_view* eastward, const tesseral_view* northward,
                                                          void* stream);
/** The transpose of tesseral_horizontal_gradient(). Collective. */
TESSERAL_API tesseral_status tesseral_adjoint_horizontal_gradient(tesseral_transform* wind,
                                                                  const tesseral_view* eastward,
                                                                  const tesseral_view* northward,
                                                                  const tesseral_view* coefficients, void* stream);

/* ---- A model's whole step ---- */

/** What a field set holds. */
typedef int32_t tesseral_set_kind;
enum { TESSERAL_SCALARS = 0, TESSERAL_WINDS = 1 };

/** Scalars or winds, in the arrays that tesseral::Scalars and tesseral::Winds describe. Start from zeros: a view
 * without data and dimensions is left out. Scalars use the first entry of each pair. */
typedef struct tesseral_field_set {
  tesseral_set_kind kind;        /**< Scalars or winds. */
  int32_t blocked;               /**< Whether the grid arrays are [blocks, ..., block length]. */
  int32_t accumulates;           /**< Whether a call that writes the spectra adds to them instead. */
  tesseral_view spectra[2];      /**< The coefficients, or the vorticity and the divergence. */
  tesseral_view values[2];       /**< The values, or u and v. */
  tesseral_view eastward[2];     /**< Their eastward derivatives. */
  tesseral_view northward;       /**< The northward derivative of scalars. */
  tesseral_view grid_vorticity;  /**< A wind's vorticity on the grid. */
  tesseral_view grid_divergence; /**< A wind's divergence on the grid. */
  int64_t owner_count;           /**< The levels, or 0 for the default owners. */
  const int* owners;             /**< The column of the mesh that holds each level's coefficients. */
} tesseral_field_set;

/** A transform of lists of field sets, with the arguments of tesseral_real_sht_create(). Collective over `mesh`. */
TESSERAL_API tesseral_status tesseral_model_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid,
                                                       int64_t truncation, tesseral_dtype dtype,
                                                       const tesseral_options* options, tesseral_transform** transform);
/** From the values and winds of `count` sets, at most 1,024, to their spectra. All ranks list the same kinds of
 * sets, with the same optional arrays, leading dimensions and owners. Collective. */
TESSERAL_API tesseral_status tesseral_model_analysis(tesseral_transform* model, int64_t count,
                                                     const tesseral_field_set* sets, void* stream);
/** From the spectra to every grid array that the sets have. Only this call and its adjoint take derivatives,
 * grid_vorticity and grid_divergence. Collective. */
TESSERAL_API tesseral_status tesseral_model_synthesis(tesseral_transform* model, int64_t count,
                                                      const tesseral_field_set* sets, void* stream);
/** The transpose of tesseral_model_analysis(), from the spectra to values and winds. Collective. */
TESSERAL_API tesseral_status tesseral_model_adjoint_analysis(tesseral_transform* model, int64_t count,
                                                             const tesseral_field_set* sets, void* stream);
/** The transpose of tesseral_model_synthesis(). Each spectrum gets the sum of what its grid arrays give. Collective. */
TESSERAL_API tesseral_status tesseral_model_adjoint_synthesis(tesseral_transform* model, int64_t count,
                                                              const tesseral_field_set* sets, void* stream);

/* ---- Spectral operators ---- */

/** Operations on the coefficients of a transform, in its layout, normalization and radius. Coefficients are complex,
 * or real with the level last, as in a field set. Spectra and norms are TESSERAL_F64 arrays on the CPU. Every rank
 * gets them, or those of its own levels if the layout divides these. */
typedef struct tesseral_spectral_operators tesseral_spectral_operators;

/** For any kind of transform. Collective over its mesh. */
TESSERAL_API tesseral_status tesseral_spectral_operators_create(const tesseral_transform* transform,
                                                                tesseral_spectral_operators** operators);
/** Frees the handle. */
TESSERAL_API void tesseral_spectral_operators_destroy(tesseral_spectral_operators* operators);
/** Multiplies degree l by -l (l + 1) / radius^2. `output` has the shape of `input`, and may be the same array. */
TESSERAL_API tesseral_status tesseral_laplacian(tesseral_spectral_operators* operators, const tesseral_view* input,
                                                const tesseral_view* output, void* stream);
/** Divides degree l by -l (l + 1) / radius^2, and gives a mean of 0. It may run in place. */
TESSERAL_API tesseral_status tesseral_inverse_laplacian(tesseral_spectral_operators* operators,
                                                        const tesseral_view* input, const tesseral_view* output,
                                                        void* stream);
/** Multiplies degree l by factors[l]. `degrees` is their number, and must be T + 1. It may run in place. */
TESSERAL_API tesseral_status tesseral_scale_by_degree(tesseral_spectral_operators* operators, int64_t degrees,
                                                      const double* factors, const tesseral_view* input,
                                                      const tesseral_view* output, void* stream);
/** Cuts the coefficients to the spectrum of `target`, or extends them with zeros. Both have the same mesh, dtype,
 * kind of layout, normalization, phase, radius and basis. Collective. */
TESSERAL_API tesseral_status tesseral_change_truncation(tesseral_spectral_operators* operators,
                                                        const tesseral_view* input,
                                                        const tesseral_spectral_operators* target,
                                                        const tesseral_view* output, void* stream);
/** What each degree adds to the mean square over the sphere. `power` is [..., T + 1]. Collective. */
TESSERAL_API tesseral_status tesseral_power_spectrum(tesseral_spectral_operators* operators,
                                                     const tesseral_view* coefficients, const tesseral_view* power,
                                                     void* stream);
/** What each degree adds to the mean of the product of two fields. `power` is [..., T + 1]. Collective. */
TESSERAL_API tesseral_status tesseral_cross_spectrum(tesseral_spectral_operators* operators, const tesseral_view* first,
                                                     const tesseral_view* second, const tesseral_view* power,
                                                     void* stream);
/** What each degree adds to the mean of (u^2 + v^2) / 2. `energy` is [..., T + 1]. With one input null, it is the
 * rotational or the divergent part alone. Collective. */
TESSERAL_API tesseral_status tesseral_kinetic_energy_spectrum(tesseral_spectral_operators* operators,
                                                              const tesseral_view* vorticity,
                                                              const tesseral_view* divergence,
                                                              const tesseral_view* energy, void* stream);
/** The root mean square over the sphere. `norms` has the leading dimensions. Collective. */
TESSERAL_API tesseral_status tesseral_norm(tesseral_spectral_operators* operators, const tesseral_view* coefficients,
                                           const tesseral_view* norms, void* stream);
/** Like tesseral_norm(), with what degree l adds to the mean square multiplied by weights[l]. `degrees` is their
 * number, and must be T + 1. Collective. */
TESSERAL_API tesseral_status tesseral_weighted_norm(tesseral_spectral_operators* operators, int64_t degrees,
                                                    const double* weights, const tesseral_view* coefficients,
                                                    const tesseral_view* norms, void* stream);

/* ---- Column and row layers ---- */

/** y = x W^T + b, with the weight W [out, in] divided over a group. It holds no parameters, so calls take this
 * rank's shard of them. All arrays have the layer's dtype, and without a bias those of the bias are null. */
typedef struct tesseral_linear tesseral_linear;

/** The distribution of initial parameters, which tesseral::Init describes. */
typedef int32_t tesseral_init_kind;
enum { TESSERAL_ZEROS = 0, TESSERAL_KAIMING_UNIFORM = 1, TESSERAL_XAVIER_NORMAL = 2 };

/** Whether a whole weight is stored [out, in] or [in, out]. */
typedef int32_t tesseral_weight_order;
enum { TESSERAL_OUT_IN = 0, TESSERAL_IN_OUT = 1 };

/** Consecutive features or channels. */
typedef struct tesseral_feature_run {
  int64_t offset; /**< The first one, from 0. */
  int64_t count;  /**< How many they are. */
} tesseral_feature_run;

/** A layer that divides the output features. Every rank passes the same x. The options are the keys of
 * tesseral::ColumnOptions and tesseral::ColumnLayout. Collective. */
TESSERAL_API tesseral_status tesseral_column_linear_create(const tesseral_group* group, int64_t in_features,
                                                           int64_t out_features, tesseral_dtype dtype,
                                                           const tesseral_options* options, tesseral_linear** layer);
/** A layer that divides the input features. Each rank passes its features of x. The options are the keys of
 * tesseral::RowOptions. Collective. */
TESSERAL_API tesseral_status tesseral_row_linear_create(const tesseral_group* group, int64_t in_features,
                                                        int64_t out_features, tesseral_dtype dtype,
                                                        const tesseral_options* options, tesseral_linear** layer);
/** Frees the handle. */
TESSERAL_API void tesseral_linear_destroy(tesseral_linear* layer);

/** The features of x and y on this rank, and its shard: the weight is [rows, columns], and the bias [rows]. */
TESSERAL_API tesseral_status tesseral_linear_query(const tesseral_linear* layer, int64_t* input_width,
                                                   int64_t* output_width, int64_t* rows, int64_t* columns);
/** The rows of W that this rank's shard holds, or for a row layer the columns. `runs` has `capacity` entries. If it
 * is null, the call only counts them. */
TESSERAL_API tesseral_status tesseral_linear_shard_features(const tesseral_linear* layer, int64_t capacity,
                                                            tesseral_feature_run* runs, int64_t* count);
/** Overwrites this rank's shard with initial values. Any group size gives the same whole matrix, so give each layer
 * a seed of its own. */
TESSERAL_API tesseral_status tesseral_linear_initialize(const tesseral_linear* layer, const tesseral_view* weight,
                                                        const tesseral_view* bias, tesseral_init_kind init,
                                                        uint64_t seed);
/** Takes this rank's shard from a whole weight and bias [out], which may be on the CPU or on the group's device. */
TESSERAL_API tesseral_status tesseral_linear_load(const tesseral_linear* layer, const tesseral_view* whole_weight,
                                                  const tesseral_view* whole_bias, const tesseral_view* weight,
                                                  const tesseral_view* bias, tesseral_weight_order order);
/** Joins the shards into whole arrays on the group's device. A rank that does not need them passes null. Collective. */
TESSERAL_API tesseral_status tesseral_linear_gather(const tesseral_linear* layer, const tesseral_view* weight,
                                                    const tesseral_view* bias, const tesseral_view* whole_weight,
                                                    const tesseral_view* whole_bias, tesseral_weight_order order);
/** Computes y. Along the option "feature_dim", which is the last by default, x and y have the widths that
 * tesseral_linear_query() gives. Their other dimensions are equal. Collective. */
TESSERAL_API tesseral_status tesseral_linear_forward(const tesseral_linear* layer, const tesseral_view* x,
                                                     const tesseral_view* weight, const tesseral_view* bias,
                                                     const tesseral_view* y, void* stream);
/** The gradients of the parameters and of x, in their shapes, from the gradient `dy` of y. One that is not needed
 * may be null. Unless `accumulate` is 0, those of the parameters are added to. Collective. */
TESSERAL_API tesseral_status tesseral_linear_backward(const tesseral_linear* layer, const tesseral_view* x,
                                                      const tesseral_view* weight, const tesseral_view* bias,
                                                      const tesseral_view* dy, const tesseral_view* weight_gradient,
                                                      const tesseral_view* bias_gradient, const tesseral_view* dx,
                                                      int accumulate, void* stream);

/* ---- Spectral convolutions ---- */

/** Analysis, a product over the channels for each degree, and synthesis, as in tesseral::SpectralConvolution. x and
 * y are [..., channels, block of the grid]. Its options are the keys of tesseral::ConvolutionOptions. */
typedef struct tesseral_convolution tesseral_convolution;

/** Between two transforms of scalars, which may be one. With `mesh` and `channel_axis` null, the channels are not
 * divided. Collective over `mesh`, or else over that of the transforms. */
TESSERAL_API tesseral_status tesseral_convolution_create(const tesseral_transform* from, const tesseral_transform* to,
                                                         int64_t in_channels, int64_t out_channels,
                                                         const tesseral_mesh* mesh, const char* channel_axis,
                                                         const tesseral_options* options,
                                                         tesseral_convolution** convolution);
/** Frees the handle. */
TESSERAL_API void tesseral_convolution_destroy(tesseral_convolution* convolution);

/** The channels of x and y on this rank. `saved` is [saved_lines, ..., channels of x], with the weight's dtype. */
TESSERAL_API tesseral_status tesseral_convolution_query(const tesseral_convolution* convolution,
                                                        tesseral_feature_run* inputs, tesseral_feature_run* outputs,
                                                        int64_t* saved_lines);
/** This rank's part of the weight [degrees, groups, inputs, outputs], in arrays of `capacity` entries, at least 4. */
TESSERAL_API tesseral_status tesseral_convolution_weight_block(const tesseral_convolution* convolution,
                                                               int64_t capacity, int64_t* offsets, int64_t* counts,
                                                               int64_t* stored);
/** Overwrites this rank's part of the weight with initial values. Any mesh gives the same whole weight. */
TESSERAL_API tesseral_status tesseral_convolution_initialize(const tesseral_convolution* convolution,
                                                             const tesseral_view* weight, tesseral_init_kind init,
                                                             uint64_t seed);
/** Computes y, which may be x. Unless `saved` is null, it gets what the weight's gradient needs. Collective. */
TESSERAL_API tesseral_status tesseral_convolution_forward(const tesseral_convolution* convolution,
                                                          const tesseral_view* x, const tesseral_view* weight,
                                                          const tesseral_view* y, const tesseral_view* saved,
                                                          void* stream);
/** The gradients of the weight and of x, from the gradient `dy` of y. One that is not needed may be null, and only
 * the weight's needs `saved`. Unless `accumulate` is 0, that of the weight is added to. Collective. */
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
