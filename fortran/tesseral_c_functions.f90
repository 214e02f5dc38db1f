!> The C interface as Fortran sees it.
module tesseral_c_functions
  use, intrinsic :: iso_c_binding
  implicit none (type, external)

  integer(c_int32_t), parameter :: c_invalid_argument = 1, c_shape_mismatch = 2, c_this_rank = -1, c_cpu = 0

  !> The default is a view that is left out.
  type, bind(c) :: c_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int32_t) :: dtype = 0, device = c_cpu
    integer(c_int64_t) :: ndim = 0, shape(8) = 0, strides(8) = 0
  end type

  type, bind(c) :: c_field_set
    integer(c_int32_t) :: kind = 0, blocked = 0, accumulates = 0
    type(c_view) :: spectra(2), values(2), eastward(2), northward, grid_vorticity, grid_divergence
    integer(c_int64_t) :: owner_count = 0
    type(c_ptr) :: owners = c_null_ptr
  end type

  type, bind(c) :: c_block
    integer(c_int64_t) :: ndim = 0, offset(2) = 0, count(2) = 0, stored(2) = 0, global_shape(2) = 0
  end type

  ! Each has a body of its own, because gfortran 12 loses `value` in a procedure declared from an abstract interface.
  ! Those that start with c_ share their C name with a generic procedure of the Fortran interface.
  interface
    type(c_ptr) function tesseral_error_text() bind(c)
      import
    end function
    type(c_ptr) function c_version() bind(c, name='tesseral_version')
      import
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    integer(c_int32_t) function tesseral_options_create(options) bind(c)
      import
      type(c_ptr), intent(out) :: options
    end function
    integer(c_int32_t) function tesseral_options_set_integer(options, key, setting) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int64_t), value :: setting
    end function
    integer(c_int32_t) function tesseral_options_set_real(options, key, setting) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*)
      real(c_double), value :: setting
    end function
    integer(c_int32_t) function tesseral_options_set_text(options, key, setting) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*), setting(*)
    end function
    integer(c_int32_t) function tesseral_options_set_counts(options, key, parts, counts) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int), value :: parts
      integer(c_int64_t), intent(in) :: counts(*)
    end function

    integer(c_int32_t) function tesseral_group_self(options, group) bind(c)
      import
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: group
    end function
    integer(c_int32_t) function tesseral_group_from_fortran(communicator, options, group) bind(c)
      import
      integer(c_int), value :: communicator
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: group
    end function
    integer(c_int32_t) function tesseral_group_split(group, color, key, part) bind(c)
      import
      type(c_ptr), value :: group
      integer(c_int), value :: color, key
      type(c_ptr), intent(out) :: part
    end function
    integer(c_int32_t) function tesseral_group_barrier(group) bind(c)
      import
      type(c_ptr), value :: group
    end function
    integer(c_int32_t) function tesseral_group_query(group, rank, ranks, device) bind(c)
      import
      type(c_ptr), value :: group
      integer(c_int), intent(inout) :: rank, ranks
      integer(c_int32_t), intent(inout) :: device
    end function
    integer(c_int32_t) function tesseral_group_synchronize(group, stream) bind(c)
      import
      type(c_ptr), value :: group, stream
    end function
    integer(c_int32_t) function tesseral_mesh_create(group, axes, names, sizes, mesh) bind(c)
      import
      type(c_ptr), value :: group
      integer(c_int), value :: axes
      type(c_ptr), intent(in) :: names(*)
      integer(c_int), intent(in) :: sizes(*)
      type(c_ptr), intent(out) :: mesh
    end function
    integer(c_int32_t) function tesseral_mesh_from_ranks(group, axes, names, sizes, ranks, mesh) bind(c)
      import
      type(c_ptr), value :: group
      integer(c_int), value :: axes
      type(c_ptr), intent(in) :: names(*), ranks(*)
      integer(c_int), intent(in) :: sizes(*)
      type(c_ptr), intent(out) :: mesh
    end function
    integer(c_int32_t) function tesseral_mesh_submesh(mesh, axes, names, submesh) bind(c)
      import
      type(c_ptr), value :: mesh
      integer(c_int), value :: axes
      type(c_ptr), intent(in) :: names(*)
      type(c_ptr), intent(out) :: submesh
    end function
    integer(c_int32_t) function tesseral_mesh_query(mesh, axis, coordinate, ranks) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: axis(*)
      integer(c_int), intent(inout) :: coordinate, ranks
    end function
    integer(c_int32_t) function tesseral_mesh_group(mesh, axis, group) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in), optional :: axis(*)
      type(c_ptr), intent(out) :: group
    end function

    integer(c_int32_t) function tesseral_grid_create(grid_kind, nlat, nlon, options, grid) bind(c)
      import
      integer(c_int32_t), value :: grid_kind
      integer(c_int64_t), value :: nlat, nlon
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int32_t) function tesseral_grid_reduced_gauss(rings, lengths, options, grid) bind(c)
      import
      integer(c_int64_t), value :: rings
      integer(c_int64_t), intent(in) :: lengths(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int32_t) function tesseral_grid_octahedral(n, options, grid) bind(c)
      import
      integer(c_int64_t), value :: n
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int32_t) function tesseral_grid_query(grid, rings, points, max_exact_truncation) bind(c)
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), intent(inout) :: rings, points, max_exact_truncation
    end function
    integer(c_int32_t) function tesseral_grid_rings(grid, capacity, latitudes, weights, lengths) bind(c)
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: capacity
      real(c_double), intent(out) :: latitudes(*), weights(*)
      integer(c_int64_t), intent(out) :: lengths(*)
    end function
    integer(c_int32_t) function tesseral_grid_longitudes(grid, ring, capacity, longitudes) bind(c)
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: ring, capacity
      real(c_double), intent(out) :: longitudes(*)
    end function

    integer(c_int32_t) function tesseral_transform_block(transform, space, rank, own) bind(c)
      import
      type(c_ptr), value :: transform
      integer(c_int32_t), value :: space
      integer(c_int), value :: rank
      type(c_block), intent(inout) :: own
    end function
    integer(c_int32_t) function tesseral_transform_orders(transform, rank, capacity, runs, found) bind(c)
      import
      type(c_ptr), value :: transform, runs
      integer(c_int), value :: rank
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(inout) :: found
    end function
    integer(c_int32_t) function tesseral_transform_segments(transform, rank, capacity, segments, found) bind(c)
      import
      type(c_ptr), value :: transform, segments
      integer(c_int), value :: rank
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(inout) :: found
    end function
    integer(c_int32_t) function tesseral_transform_levels(transform, levels, rank, offset, held) bind(c)
      import
      type(c_ptr), value :: transform
      integer(c_int64_t), value :: levels
      integer(c_int), value :: rank
      integer(c_int64_t), intent(inout) :: offset, held
    end function
    integer(c_int32_t) function tesseral_transform_memory_use(transform, fields, tables, workspace) bind(c)
      import
      type(c_ptr), value :: transform
      integer(c_int64_t), value :: fields
      integer(c_int64_t), intent(out) :: tables, workspace
    end function

    integer(c_int32_t) function tesseral_spectral_operators_create(transform, operators) bind(c)
      import
      type(c_ptr), value :: transform
      type(c_ptr), intent(out) :: operators
    end function
    integer(c_int32_t) function c_scale_by_degree(operators, degrees, factors, input, output, stream) &
      bind(c, name='tesseral_scale_by_degree')
      import
      type(c_ptr), value :: operators, stream
      integer(c_int64_t), value :: degrees
      real(c_double), intent(in) :: factors(*)
      type(c_view), intent(in) :: input, output
    end function
    integer(c_int32_t) function c_change_truncation(operators, input, other, output, stream) &
      bind(c, name='tesseral_change_truncation')
      import
      type(c_ptr), value :: operators, other, stream
      type(c_view), intent(in) :: input, output
    end function

    integer(c_int32_t) function tesseral_linear_query(layer, input_width, output_width, rows, columns) bind(c)
      import
      type(c_ptr), value :: layer
      integer(c_int64_t), intent(inout) :: input_width, output_width, rows, columns
    end function
    integer(c_int32_t) function tesseral_linear_shard_features(layer, capacity, runs, found) bind(c)
      import
      type(c_ptr), value :: layer, runs
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(inout) :: found
    end function
    integer(c_int32_t) function c_linear_initialize(layer, weight, bias, init, seed) &
      bind(c, name='tesseral_linear_initialize')
      import
      type(c_ptr), value :: layer
      type(c_view), intent(in) :: weight, bias
      integer(c_int32_t), value :: init
      integer(c_int64_t), value :: seed
    end function
    integer(c_int32_t) function c_linear_backward(layer, x, weight, bias, dy, weight_gradient, bias_gradient, dx, &
                                                  accumulate, stream) bind(c, name='tesseral_linear_backward')
      import
      type(c_ptr), value :: layer, stream
      type(c_view), intent(in) :: x, weight, bias, dy, weight_gradient, bias_gradient, dx
      integer(c_int), value :: accumulate
    end function

    subroutine tesseral_options_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_group_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_mesh_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_grid_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_transform_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_spectral_operators_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine tesseral_linear_destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    integer(c_int32_t) function tesseral_real_sht_create(mesh, grid, truncation, dtype, options, transform) bind(c)
      import
      type(c_ptr), value :: mesh, grid, options
      integer(c_int64_t), value :: truncation
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(out) :: transform
    end function
    integer(c_int32_t) function tesseral_vector_sht_create(mesh, grid, truncation, dtype, options, transform) bind(c)
      import
      type(c_ptr), value :: mesh, grid, options
      integer(c_int64_t), value :: truncation
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(out) :: transform
    end function
    integer(c_int32_t) function tesseral_model_sht_create(mesh, grid, truncation, dtype, options, transform) bind(c)
      import
      type(c_ptr), value :: mesh, grid, options
      integer(c_int64_t), value :: truncation
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(out) :: transform
    end function
    integer(c_int32_t) function tesseral_model_analysis(model, count, sets, stream) bind(c)
      import
      type(c_ptr), value :: model, stream
      integer(c_int64_t), value :: count
      type(c_field_set), intent(in) :: sets(*)
    end function
    integer(c_int32_t) function tesseral_model_synthesis(model, count, sets, stream) bind(c)
      import
      type(c_ptr), value :: model, stream
      integer(c_int64_t), value :: count
      type(c_field_set), intent(in) :: sets(*)
    end function
    integer(c_int32_t) function tesseral_model_adjoint_analysis(model, count, sets, stream) bind(c)
      import
      type(c_ptr), value :: model, stream
      integer(c_int64_t), value :: count
      type(c_field_set), intent(in) :: sets(*)
    end function
    integer(c_int32_t) function tesseral_model_adjoint_synthesis(model, count, sets, stream) bind(c)
      import
      type(c_ptr), value :: model, stream
      integer(c_int64_t), value :: count
      type(c_field_set), intent(in) :: sets(*)
    end function
    integer(c_int32_t) function tesseral_column_linear_create(group, in_features, out_features, dtype, options, layer) &
      bind(c)
      import
      type(c_ptr), value :: group, options
      integer(c_int64_t), value :: in_features, out_features
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(out) :: layer
    end function
    integer(c_int32_t) function tesseral_row_linear_create(group, in_features, out_features, dtype, options, layer) &
      bind(c)
      import
      type(c_ptr), value :: group, options
      integer(c_int64_t), value :: in_features, out_features
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(out) :: layer
    end function
    integer(c_int32_t) function tesseral_vector_analysis(handle, first, second, third, fourth, stream) bind(c)
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third, fourth
    end function
    integer(c_int32_t) function tesseral_vector_synthesis(handle, first, second, third, fourth, stream) bind(c)
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third, fourth
    end function
    integer(c_int32_t) function tesseral_vector_adjoint_analysis(handle, first, second, third, fourth, stream) bind(c)
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third, fourth
    end function
    integer(c_int32_t) function tesseral_vector_adjoint_synthesis(handle, first, second, third, fourth, stream) bind(c)
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third, fourth
    end function
    integer(c_int32_t) function c_analysis(handle, first, second, stream) bind(c, name='tesseral_analysis')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_synthesis(handle, first, second, stream) bind(c, name='tesseral_synthesis')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_adjoint_analysis(handle, first, second, stream) &
      bind(c, name='tesseral_adjoint_analysis')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_adjoint_synthesis(handle, first, second, stream) &
      bind(c, name='tesseral_adjoint_synthesis')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_gradient(handle, first, second, third, stream) &
      bind(c, name='tesseral_horizontal_gradient')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third
    end function
    integer(c_int32_t) function c_adjoint_gradient(handle, first, second, third, stream) &
      bind(c, name='tesseral_adjoint_horizontal_gradient')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third
    end function
    integer(c_int32_t) function c_scatter(transform, space, source, destination, root, stream) &
      bind(c, name='tesseral_scatter')
      import
      type(c_ptr), value :: transform, stream
      integer(c_int32_t), value :: space
      type(c_view), intent(in) :: source, destination
      integer(c_int), value :: root
    end function
    integer(c_int32_t) function c_gather(transform, space, source, destination, root, stream) &
      bind(c, name='tesseral_gather')
      import
      type(c_ptr), value :: transform, stream
      integer(c_int32_t), value :: space
      type(c_view), intent(in) :: source, destination
      integer(c_int), value :: root
    end function
    integer(c_int32_t) function c_laplacian(handle, first, second, stream) bind(c, name='tesseral_laplacian')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_inverse_laplacian(handle, first, second, stream) &
      bind(c, name='tesseral_inverse_laplacian')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_power_spectrum(handle, first, second, stream) bind(c, name='tesseral_power_spectrum')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_kinetic_energy_spectrum(handle, first, second, third, stream) &
      bind(c, name='tesseral_kinetic_energy_spectrum')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third
    end function
    integer(c_int32_t) function c_norm(handle, first, second, stream) bind(c, name='tesseral_norm')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second
    end function
    integer(c_int32_t) function c_linear_load(layer, weight, bias, new_weight, new_bias, order) &
      bind(c, name='tesseral_linear_load')
      import
      type(c_ptr), value :: layer
      type(c_view), intent(in) :: weight, bias, new_weight, new_bias
      integer(c_int32_t), value :: order
    end function
    integer(c_int32_t) function c_linear_gather(layer, weight, bias, new_weight, new_bias, order) &
      bind(c, name='tesseral_linear_gather')
      import
      type(c_ptr), value :: layer
      type(c_view), intent(in) :: weight, bias, new_weight, new_bias
      integer(c_int32_t), value :: order
    end function
    integer(c_int32_t) function c_linear_forward(handle, first, second, third, fourth, stream) &
      bind(c, name='tesseral_linear_forward')
      import
      type(c_ptr), value :: handle, stream
      type(c_view), intent(in) :: first, second, third, fourth
    end function
  end interface
end module
