!> Grids, transforms, operators and layers: their construction, and what can be asked of them.
module tesseral_objects
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use tesseral_c
  use tesseral_ranks, only: tesseral_options, tesseral_group, tesseral_mesh, tesseral_segment, options_handle
  implicit none (type, external)
  private
  public :: tesseral_create_grid, tesseral_create_reduced_gauss_grid, tesseral_create_octahedral_grid, &
    tesseral_create_real_sht, tesseral_create_vector_sht, tesseral_create_spectral_operators, &
    tesseral_create_column_linear, tesseral_create_row_linear, tesseral_query, tesseral_query_longitudes, &
    tesseral_query_orders, tesseral_query_levels, tesseral_query_memory_use, tesseral_destroy, &
    tesseral_create_model_sht, tesseral_query_segments, tesseral_create_healpix_grid, &
    tesseral_create_grid_from_rings

  !> The values of a full grid's `kind`, which `tesseral::GridKind` describes.
  integer, parameter, public :: tesseral_gauss = 0, tesseral_lobatto = 1, tesseral_equiangular = 2, &
    tesseral_cell_centered = 3

  !> Rings of equally spaced points. Its options are the keys of `tesseral::GridOptions`. More than 32,768 rings, or
  !> 65,536 points on one, give `tesseral_limit_exceeded`.
  type, public, extends(c_object) :: tesseral_grid
  end type
  !> A grid and a spectrum, each divided over an h x w mesh. Its options are the keys of `tesseral::TransformOptions`
  !> and `tesseral::SpectrumOptions`, `max_order` and `preset`.
  !>
  !> A grid array is real (lon, lat, ...) or (point, ...), and coefficients are complex (m, l, ...) or (coefficient,
  !> ...). The first extents are a block's `stored`, which `tesseral_query` gives. The others are equal in all arrays of
  !> a call. Padding and entries with m > l are ignored on input and are 0 on output.
  type, public, extends(c_object) :: tesseral_transform
  end type
  !> Operations on the coefficients of a transform, in its layout, normalization and radius. Coefficients are complex,
  !> or real with the level first, as in a field set. Spectra and norms are on the host. Every rank gets them, or those
  !> of its own levels if the layout divides these.
  type, public, extends(c_object) :: tesseral_spectral_operators
  end type
  !> A linear layer whose weight (inputs, outputs) is divided over a group. It holds no parameters, so calls take this
  !> rank's shard of them. x and y are (feature, ...), unless the option `feature_dim` names another dimension.
  type, public, extends(c_object) :: tesseral_linear
  end type

  !> One rank's part of a field: (lon, lat) or (m, l). Points and packed coefficients use only the first entries.
  type, public :: tesseral_block
    integer :: ndim = 0  !< 1 or 2.
    integer :: first(2) = 1  !< The index of its first entry in the whole field. A packed block has 1.
    integer :: count(2) = 1  !< The entries that it owns.
    integer :: stored(2) = 1  !< The shape of its array: its own entries, then padding.
    integer(int64) :: global_shape(2) = 1  !< The shape of a whole field.
    integer :: first_order = 0, first_degree = 0  !< Of rectangular coefficients, from 0.
  end type

  !> Degrees `order` to T of one order are the `count` entries of a packed array from index `first`.
  type, public :: tesseral_order_run
    integer :: order, first, count
  end type

  !> `count` consecutive features of the whole layer from `first`, which counts from 1.
  type, public :: tesseral_feature_run
    integer :: first, count
  end type

  interface tesseral_query
    module procedure :: query_grid, query_blocks, query_linear
  end interface
  interface tesseral_destroy
    module procedure :: destroy_grid, destroy_transform, destroy_operators, destroy_linear
  end interface

contains

  !> Any other kind gives a dtype that the library refuses.
  integer(c_int32_t) function dtype_of(real_kind)
    integer, intent(in) :: real_kind
    dtype_of = findloc([real32, real64], real_kind, 1) - 1
  end function

  !> A full grid, whose fields are (lon, lat). `kind` is `tesseral_gauss` or one of the constants beside it.
  subroutine tesseral_create_grid(grid, kind, nlat, nlon, options, stat, errmsg)
    type(tesseral_grid), intent(out) :: grid
    integer, intent(in) :: kind, nlat, nlon
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_grid_create(int(kind, c_int32_t), int(nlat, int64), int(nlon, int64), &
                options_handle(options), made), stat, errmsg)
    call adopt(grid, made)
  end subroutine

  !> A reduced grid on Gauss-Legendre latitudes, whose fields are (point), ring after ring. The list is the same from
  !> both poles.
  subroutine tesseral_create_reduced_gauss_grid(grid, ring_lengths, options, stat, errmsg)
    type(tesseral_grid), intent(out) :: grid
    integer, intent(in), target :: ring_lengths(..)
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_grid_reduced_gauss(size(integers_of(ring_lengths), kind=int64), integers_of(ring_lengths), &
                options_handle(options), made), stat, errmsg)
    call adopt(grid, made)
  end subroutine

  !> The reduced grid that ECMWF calls O and `n`, such as O320. It has 2 n rings.
  subroutine tesseral_create_octahedral_grid(grid, n, options, stat, errmsg)
    type(tesseral_grid), intent(out) :: grid
    integer, intent(in) :: n
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_grid_octahedral(int(n, int64), options_handle(options), made), stat, errmsg)
    call adopt(grid, made)
  end subroutine

  !> HEALPix, whose fields have 12 nside^2 pixels, by default in ring order. nside is at most 8,192, and a power of 2 if
  !> nested.
  subroutine tesseral_create_healpix_grid(grid, nside, nested, stat, errmsg)
    type(tesseral_grid), intent(out) :: grid
    integer, intent(in) :: nside
    logical, intent(in), optional :: nested
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: is_nested
    is_nested = 0
    if (present(nested)) is_nested = merge(1, 0, nested)
    call report(c_grid_healpix(int(nside, int64), is_nested, made), stat, errmsg)
    call adopt(grid, made)
  end subroutine

  !> Any rings, from north to south or the reverse. Each list has an entry for each ring, and angles are degrees.
  !> Weights sum to 2, and are the rings' areas by default.
  subroutine tesseral_create_grid_from_rings(grid, latitudes, ring_lengths, first_longitudes, weights, stat, errmsg)
    type(tesseral_grid), intent(out) :: grid
    real(real64), intent(in), target :: latitudes(..), first_longitudes(..)
    integer, intent(in), target :: ring_lengths(..)
    real(real64), intent(in), target, optional :: weights(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    real(real64), allocatable :: given(:)
    integer :: sizes(3), rings
    rings = size(integers_of(ring_lengths))
    sizes = [size(doubles_of(latitudes)), size(doubles_of(first_longitudes)), rings]
    if (present(weights)) then
      given = doubles_of(weights)
      sizes(3) = size(given)
    end if
    if (any(sizes /= rings)) then
      call refuse(c_shape_mismatch, 'latitudes, first_longitudes and any weights must be lists with an entry for '// &
                  'each of the ring_lengths', stat, errmsg)
      return
    end if
    call report(c_grid_from_rings(int(rings, int64), doubles_of(latitudes), integers_of(ring_lengths), &
                doubles_of(first_longitudes), given, made), stat, errmsg)
    call adopt(grid, made)
  end subroutine

  !> Each ring's latitude in degrees north, quadrature weight and number of points. Also the highest triangular
  !> truncation that exact analysis reaches, the number of rings, and the points on all of them.
  subroutine query_grid(grid, latitudes, weights, ring_lengths, max_exact_truncation, rings, points, stat, errmsg)
    type(tesseral_grid), intent(in) :: grid
    real(real64), allocatable, intent(out), optional :: latitudes(:), weights(:)
    integer, allocatable, intent(out), optional :: ring_lengths(:)
    integer, intent(out), optional :: max_exact_truncation, rings
    integer(int64), intent(out), optional :: points
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: found, all_points, truncation
    integer(int64), allocatable :: lengths(:)
    real(real64), allocatable :: rules(:, :)
    integer(c_int32_t) :: status
    found = 0
    status = c_grid_query(handle_of(grid), found, all_points)
    if (status == 0 .and. present(max_exact_truncation)) &
      status = c_grid_query(handle_of(grid), max_exact_truncation=truncation)
    allocate (lengths(found), rules(found, 2))
    if (status == 0) status = c_grid_rings(handle_of(grid), found, rules(:, 1), rules(:, 2), lengths)
    call report(status, stat, errmsg)
    if (status /= 0) return
    if (present(rings)) rings = int(found)
    if (present(points)) points = all_points
    if (present(latitudes)) latitudes = rules(:, 1)
    if (present(weights)) weights = rules(:, 2)
    if (present(ring_lengths)) ring_lengths = int(lengths)
    if (present(max_exact_truncation)) max_exact_truncation = int(truncation)
  end subroutine

  !> Degrees east of the points on a ring, which counts from 1.
  subroutine tesseral_query_longitudes(grid, ring, longitudes, stat, errmsg)
    type(tesseral_grid), intent(in) :: grid
    integer, intent(in) :: ring
    real(real64), allocatable, intent(out) :: longitudes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer, allocatable :: lengths(:)
    call query_grid(grid, ring_lengths=lengths, stat=stat, errmsg=errmsg)
    if (.not. allocated(lengths)) return
    ! The library refuses a ring that does not exist.
    allocate (longitudes(lengths(max(1, min(ring, size(lengths))))))
    call report(c_grid_longitudes(handle_of(grid), ring - 1_int64, size(longitudes, kind=int64), longitudes), &
                stat, errmsg)
  end subroutine

  !> A transform of scalars, up to the degree `truncation`. `kind` is real32 or real64. A truncation that the grid
  !> cannot carry gives `tesseral_limit_exceeded`. Collective.
  subroutine tesseral_create_real_sht(transform, mesh, grid, truncation, kind, options, stat, errmsg)
    type(tesseral_transform), intent(out) :: transform
    type(tesseral_mesh), intent(in) :: mesh
    type(tesseral_grid), intent(in) :: grid
    integer, intent(in) :: truncation, kind
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_real_sht_create(handle_of(mesh), handle_of(grid), int(truncation, int64), dtype_of(kind), &
                options_handle(options), made), stat, errmsg)
    call adopt(transform, made, device_of(mesh))
  end subroutine

  !> A transform of winds, with the arguments of `tesseral_create_real_sht`. Collective.
  subroutine tesseral_create_vector_sht(transform, mesh, grid, truncation, kind, options, stat, errmsg)
    type(tesseral_transform), intent(out) :: transform
    type(tesseral_mesh), intent(in) :: mesh
    type(tesseral_grid), intent(in) :: grid
    integer, intent(in) :: truncation, kind
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_vector_sht_create(handle_of(mesh), handle_of(grid), int(truncation, int64), dtype_of(kind), &
                options_handle(options), made), stat, errmsg)
    call adopt(transform, made, device_of(mesh))
  end subroutine

  !> A transform of lists of field sets, with the arguments of `tesseral_create_real_sht`. Collective.
  subroutine tesseral_create_model_sht(transform, mesh, grid, truncation, kind, options, stat, errmsg)
    type(tesseral_transform), intent(out) :: transform
    type(tesseral_mesh), intent(in) :: mesh
    type(tesseral_grid), intent(in) :: grid
    integer, intent(in) :: truncation, kind
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_model_sht_create(handle_of(mesh), handle_of(grid), int(truncation, int64), dtype_of(kind), &
                options_handle(options), made), stat, errmsg)
    call adopt(transform, made, device_of(mesh))
  end subroutine

  type(tesseral_block) function reversed(given) result(own)
    type(c_block), intent(in) :: given
    integer :: n
    n = int(given%ndim)
    own%ndim = n
    own%first(:n) = int(given%offset(n:1:-1)) + 1
    own%count(:n) = int(given%count(n:1:-1))
    own%stored(:n) = int(given%stored(n:1:-1))
    own%global_shape(:n) = given%global_shape(n:1:-1)
  end function

  !> The parts of a field that `rank` holds, which is the caller by default.
  subroutine query_blocks(transform, grid, coefficients, rank, stat, errmsg)
    type(tesseral_transform), intent(in) :: transform
    type(tesseral_block), intent(out), optional :: grid, coefficients
    integer, intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_block) :: blocks(0:1)
    integer(c_int32_t) :: status
    status = c_transform_block(handle_of(transform), 0, integer_or(rank, c_this_rank), blocks(0))
    if (status == 0) status = c_transform_block(handle_of(transform), 1, integer_or(rank, c_this_rank), &
      blocks(1))
    call report(status, stat, errmsg)
    if (present(grid)) grid = reversed(blocks(0))
    if (.not. present(coefficients)) return
    coefficients = reversed(blocks(1))
    coefficients%first_order = coefficients%first(1) - 1
    coefficients%first_degree = coefficients%first(2) - 1
  end subroutine

  !> The orders of a rank's packed coefficients, ascending. It refuses a layout that is not packed.
  subroutine tesseral_query_orders(transform, orders, rank, stat, errmsg)
    type(tesseral_transform), intent(in) :: transform
    type(tesseral_order_run), allocatable, intent(out) :: orders(:)
    integer, intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), allocatable, target :: runs(:, :)
    integer(int64) :: found, i
    integer(c_int32_t) :: status
    integer(c_int) :: asked
    found = 0
    asked = integer_or(rank, c_this_rank)
    status = c_transform_orders(handle_of(transform), asked, 0_int64, c_null_ptr, found)
    allocate (runs(3, found))
    if (found > 0) status = c_transform_orders(handle_of(transform), asked, found, c_loc(runs), found)
    call report(status, stat, errmsg)
    orders = [(tesseral_order_run(int(runs(1, i)), int(runs(2, i)) + 1, int(runs(3, i))), i = 1, found)]
  end subroutine

  !> The points of a rank's grid arrays, in their order. It refuses a nested grid.
  subroutine tesseral_query_segments(transform, segments, rank, stat, errmsg)
    type(tesseral_transform), intent(in) :: transform
    type(tesseral_segment), allocatable, intent(out) :: segments(:)
    integer, intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), allocatable, target :: own(:, :)
    integer(int64) :: found, i
    integer(c_int32_t) :: status
    integer(c_int) :: asked
    found = 0
    asked = integer_or(rank, c_this_rank)
    status = c_transform_segments(handle_of(transform), asked, 0_int64, c_null_ptr, found)
    allocate (own(3, found))
    if (found > 0) status = c_transform_segments(handle_of(transform), asked, found, c_loc(own), found)
    call report(status, stat, errmsg)
    segments = [(tesseral_segment(int(own(1, i)) + 1, int(own(2, i)) + 1, int(own(3, i))), i = 1, found)]
  end subroutine

  !> Which of the levels of the coefficients a rank holds: all, unless the layout is packed_by_level.
  subroutine tesseral_query_levels(transform, levels, first, count, rank, stat, errmsg)
    type(tesseral_transform), intent(in) :: transform
    integer, intent(in) :: levels
    integer, intent(out) :: first, count
    integer, intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: offset, held
    offset = 0
    held = 0
    call report(c_transform_levels(handle_of(transform), int(levels, int64), integer_or(rank, c_this_rank), &
                offset, held), stat, errmsg)
    first = int(offset) + 1
    count = int(held)
  end subroutine

  !> The bytes that this rank holds after a call with `fields` fields.
  subroutine tesseral_query_memory_use(transform, fields, tables, workspace, stat, errmsg)
    type(tesseral_transform), intent(in) :: transform
    integer, intent(in) :: fields
    integer(int64), intent(out) :: tables, workspace
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_transform_memory_use(handle_of(transform), int(fields, int64), tables, workspace), stat, &
                errmsg)
  end subroutine

  !> For any kind of transform. Collective.
  subroutine tesseral_create_spectral_operators(operators, transform, stat, errmsg)
    type(tesseral_spectral_operators), intent(out) :: operators
    type(tesseral_transform), intent(in) :: transform
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_spectral_operators_create(handle_of(transform), made), stat, errmsg)
    call adopt(operators, made, device_of(transform))
  end subroutine

  !> A layer that divides the output features. Every rank passes the same x. `kind` is real32 or real64, and the options
  !> are the keys of `tesseral::ColumnOptions` and `tesseral::ColumnLayout`. Collective.
  subroutine tesseral_create_column_linear(layer, group, in_features, out_features, kind, options, stat, errmsg)
    type(tesseral_linear), intent(out) :: layer
    type(tesseral_group), intent(in) :: group
    integer, intent(in) :: in_features, out_features, kind
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_column_linear_create(handle_of(group), int(in_features, int64), int(out_features, int64), &
                dtype_of(kind), options_handle(options), made), stat, errmsg)
    call adopt(layer, made, device_of(group))
  end subroutine

  !> A layer that divides the input features. Each rank passes its features of x. `kind` is real32 or real64, and the
  !> options are the keys of `tesseral::RowOptions`. Collective.
  subroutine tesseral_create_row_linear(layer, group, in_features, out_features, kind, options, stat, errmsg)
    type(tesseral_linear), intent(out) :: layer
    type(tesseral_group), intent(in) :: group
    integer, intent(in) :: in_features, out_features, kind
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_row_linear_create(handle_of(group), int(in_features, int64), int(out_features, int64), &
                dtype_of(kind), options_handle(options), made), stat, errmsg)
    call adopt(layer, made, device_of(group))
  end subroutine

  !> The features of x and y on this rank, the shape (inputs, outputs) of its weight, and which features of the whole
  !> layer its shard holds. Its bias has weight_shape(2) entries.
  subroutine query_linear(layer, input_width, output_width, weight_shape, features, stat, errmsg)
    type(tesseral_linear), intent(in) :: layer
    integer, intent(out), optional :: input_width, output_width
    integer, intent(inout), optional, target :: weight_shape(..)
    type(tesseral_feature_run), allocatable, intent(out), optional :: features(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), allocatable, target :: runs(:, :)
    integer, pointer :: extents(:)
    integer(int64) :: inputs, outputs, rows, columns, found, i
    integer(c_int32_t) :: status
    found = 0
    status = c_linear_query(handle_of(layer), inputs, outputs, rows, columns)
    if (status == 0) status = c_linear_shard_features(handle_of(layer), 0_int64, c_null_ptr, found)
    allocate (runs(2, found))
    if (found > 0) status = c_linear_shard_features(handle_of(layer), found, c_loc(runs), found)
    call report(status, stat, errmsg)
    if (status /= 0) return
    if (present(input_width)) input_width = int(inputs)
    if (present(output_width)) output_width = int(outputs)
    if (present(features)) features = [(tesseral_feature_run(int(runs(1, i)) + 1, int(runs(2, i))), i = 1, found)]
    if (.not. present(weight_shape)) return
    select rank (weight_shape)
    rank (1)
      extents(1:) => weight_shape
      if (size(extents) >= 2) then
        extents(:2) = int([columns, rows])
        return
      end if
    rank (*)
      weight_shape(:2) = int([columns, rows])
      return
    end select
    call refuse(c_shape_mismatch, 'weight_shape must be a list of two integers', stat, errmsg)
  end subroutine

  !> Frees the grid's handle.
  subroutine destroy_grid(grid)
    type(tesseral_grid), intent(inout) :: grid
    call c_grid_destroy(given_up(grid))
    grid = tesseral_grid()
  end subroutine

  !> Frees the transform's handle.
  subroutine destroy_transform(transform)
    type(tesseral_transform), intent(inout) :: transform
    call c_transform_destroy(given_up(transform))
    transform = tesseral_transform()
  end subroutine

  !> Frees the operators' handle.
  subroutine destroy_operators(operators)
    type(tesseral_spectral_operators), intent(inout) :: operators
    call c_spectral_operators_destroy(given_up(operators))
    operators = tesseral_spectral_operators()
  end subroutine

  !> Frees the layer's handle.
  subroutine destroy_linear(layer)
    type(tesseral_linear), intent(inout) :: layer
    call c_linear_destroy(given_up(layer))
    layer = tesseral_linear()
  end subroutine
end module
