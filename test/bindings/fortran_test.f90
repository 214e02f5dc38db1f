! The Fortran interface, on 4 ranks. With an argument, it fails without stat.
program fortran_test
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real32, real64
  use mpi_f08
  use tesseral
  implicit none
  real(real64), parameter :: degree = acos(-1.0_real64) / 180
  type(tesseral_group) :: world
  type(tesseral_mesh) :: mesh
  type(tesseral_grid) :: grid
  real(real64), allocatable :: latitudes(:), longitudes(:)
  integer :: rank, ranks, stat, coordinate
  character(300) :: message

  if (command_argument_count() > 0) call tesseral_create_grid(grid, tesseral_gauss, -8, 16)
  call MPI_Init()
  call tesseral_create_group(world, MPI_COMM_WORLD%mpi_val)
  call tesseral_query(world, rank, ranks)
  call check(ranks == 4, 'ranks')
  call check(len(tesseral_version()) >= 5, 'the version')
  call tesseral_create_mesh(mesh, world, ['rows   ', 'columns'], [2, -1])
  call tesseral_query(mesh, 'columns', coordinate)
  call check(coordinate == mod(rank, 2), 'coordinates count from 0')
  call tesseral_create_grid(grid, tesseral_gauss, 8, 16)
  call tesseral_query(grid, latitudes=latitudes)
  call tesseral_query_longitudes(grid, 8, longitudes)

  call parts()
  call scalars()
  call sections()
  call packed_winds()
  call other_rings()
  call segments()
  call own_rows_and_columns()
  call layers()
  call feature_dimension()
  call faults()
  call stale_copies()
  call MPI_Finalize()
  call tesseral_destroy(world)
  call tesseral_destroy(world)
  call tesseral_destroy(mesh)
  call tesseral_destroy(grid)

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    write (error_unit, *) 'rank', rank, 'failed: ', what, '; ', trim(message)
    error stop
  end subroutine

  subroutine parts()
    type(tesseral_group) :: whole, half
    integer :: place, members, rings
    integer(int64) :: points
    real(real64), allocatable :: none(:)
    call tesseral_create_group(whole, mesh)
    call tesseral_split(half, whole, color=rank / 2, key=-rank)
    call tesseral_barrier(half)
    call tesseral_query(half, place, members)
    call check(members == 2 .and. place == 1 - mod(rank, 2), 'a split follows its keys')
    call tesseral_destroy(half)
    call tesseral_destroy(whole)
    call tesseral_query(grid, rings=rings, points=points)
    call check(rings == 8 .and. points == 8 * 16, 'the size of the grid')
    call tesseral_query_longitudes(grid, 9, none, stat)
    call check(stat == tesseral_invalid_argument, 'a ring that does not exist')
    call check(size(longitudes) == 16, 'the longitudes of a ring')
  end subroutine

  subroutine scalars()
    type(tesseral_transform) :: sht
    type(tesseral_spectral_operators) :: operators
    type(tesseral_block) :: points, modes
    real(real64), allocatable :: whole(:, :)
    real(real64) :: x(8, 4), y(8, 4), power(0:3), norm
    complex(real64) :: a(2, 2), b(2, 2), all(0:3, 0:3)
    integer :: j
    call tesseral_create_real_sht(sht, mesh, grid, 3, real64)
    call tesseral_query(sht, points, modes, rank=1)
    call check(points%first(1) == 9 .and. points%first(2) == 1 .and. points%global_shape(1) == 16, &
               'a block is (lon, lat)')
    call check(modes%first(1) == 3 .and. modes%first_order == 2 .and. modes%first_degree == 0, 'orders are not shifted')
    if (rank == 0) then
      allocate (whole(16, 8))
      do j = 1, 8
        whole(:, j) = 1 + sin(latitudes(j) * degree) + cos(latitudes(j) * degree) * cos(longitudes * degree)
      end do
    end if
    call tesseral_scatter(sht, whole, x)
    call tesseral_analysis(sht, x, a)
    call tesseral_gather(sht, a, all, root=3)
    if (rank == 3) call check(abs(all(0, 1) - 2.046653415892977_real64) + abs(all(1, 1) + 1.447202509116535_real64) &
                              < 1e-13_real64, 'the known coefficients')
    call tesseral_synthesis(sht, a, y)
    call check(maxval(abs(y - x)) < 1e-13_real64, 'the round trip')
    call tesseral_adjoint_analysis(sht, a, y)
    call tesseral_adjoint_synthesis(sht, y, b)
    call check(maxval(abs(b - a)) < 1e-13_real64 .and. maxval(abs(y - x)) > 0.1, 'the adjoints')

    call tesseral_create_spectral_operators(operators, sht)
    call tesseral_laplacian(operators, a, b)
    call tesseral_inverse_laplacian(operators, b, a)
    call tesseral_scale_by_degree(operators, [5, 3, 0, 0] * 1.0_real64, a, b)
    call tesseral_change_truncation(operators, b, operators, a)
    call tesseral_power_spectrum(operators, a, power)
    call tesseral_norm(operators, a, norm)
    call check(abs(power(1) - 6) + abs(norm**2 - 6) < 1e-12_real64, 'the operators')
    call tesseral_weighted_norm(operators, [7, 4, 7, 7] * 1.0_real64, a, norm)
    call check(abs(norm**2 - 24) < 1e-12_real64, 'the weighted norm')
    call tesseral_destroy(operators)
    call tesseral_destroy(sht)
  end subroutine

  subroutine sections()
    type(tesseral_transform) :: sht
    real(real32) :: wide(-1:18, 0:5, 3, 2), before(-1:18, 0:5, 3, 2), dense(8, 4, 2, 2)
    complex(real32) :: a(2, 2, 2, 2), b(3, 2, 2, 2)
    call tesseral_create_real_sht(sht, mesh, grid, 3, real32)
    call random_number(wide)
    dense = wide(1:16:2, 4:1:-1, 2:3, :)
    call tesseral_analysis(sht, dense, a)
    b = 7
    call tesseral_analysis(sht, wide(1:16:2, 4:1:-1, 2:3, :), b(2:3, :, :, :))
    call check(maxval(abs(b(2:3, :, :, :) - a)) <= 0 .and. maxval(abs(b(1, :, :, :) - 7)) <= 0, 'a section as input')
    before = wide
    call tesseral_synthesis(sht, a, dense)
    before(1:16:2, 4:1:-1, 2:3, :) = dense
    call tesseral_synthesis(sht, b(2:3, :, :, :), wide(1:16:2, 4:1:-1, 2:3, :))
    call check(maxval(abs(wide - before)) <= 0, 'a section as output')
    call tesseral_analysis(sht, dense(:, :, 1:0, 1), a(:, :, 1:0, 1))

    ! The library could not see this overlap if it were given copies.
    call tesseral_destroy(sht)
    call tesseral_create_vector_sht(sht, mesh, grid, 3, real32)
    call tesseral_synthesis(sht, a(:, :, 1, 1), a(:, :, 2, 1), wide(1:8, 1:4, 1, 1), wide(8:15, 1:4, 1, 1), stat=stat)
    call check(stat == tesseral_overlap, 'sections are not copied')
    call tesseral_destroy(sht)
  end subroutine

  ! Each rank has three faces of nested HEALPix, and real spectra have their two levels first.
  subroutine other_rings()
    type(tesseral_grid) :: pixels, listed
    type(tesseral_transform) :: sht
    type(tesseral_spectral_operators) :: operators
    real(real64) :: x(12), power(0:3, 2), levels(2, 4, 2)
    complex(real64) :: a(2, 2)
    real(real64), allocatable :: weights(:)
    call tesseral_create_healpix_grid(pixels, 2, nested=.true.)
    call tesseral_create_real_sht(sht, mesh, pixels, 3, real64)
    call tesseral_create_spectral_operators(operators, sht)
    x = 3
    call tesseral_analysis(sht, x, a)
    levels(1, :, :) = reshape(transfer(a, x), [4, 2])
    levels(2, :, :) = -2 * levels(1, :, :)
    call tesseral_cross_spectrum(operators, levels, -levels, power)
    call check(abs(power(0, 1) + 9) + abs(power(0, 2) + 36) + sum(abs(power(1:, :))) < 1e-11, 'a cross spectrum')
    call tesseral_create_grid_from_rings(listed, [60d0, 0d0], [4, 8], [0d0, 5d0])
    call tesseral_query(listed, weights=weights)
    call check(all(abs(weights - [0.5d0, 1.5d0]) < 1e-15), 'the areas of rings')
    call tesseral_destroy(listed)
    call tesseral_create_grid_from_rings(listed, [60d0, 0d0], [4, 8], [0d0, 5d0], [2d0], stat, message)
    call check(stat == tesseral_shape_mismatch, 'too few weights')
    call tesseral_destroy(operators)
    call tesseral_destroy(sht)
    call tesseral_destroy(pixels)
  end subroutine

  subroutine packed_winds()
    type(tesseral_options) :: options
    type(tesseral_transform) :: wind
    type(tesseral_spectral_operators) :: operators
    type(tesseral_block) :: points, modes
    type(tesseral_order_run), allocatable :: orders(:)
    real(real64), allocatable, dimension(:, :, :) :: u, v, east, north
    complex(real64), allocatable, dimension(:, :) :: vorticity, divergence, first, second
    real(real64) :: energy(0:3, 3)
    integer :: level, levels, j
    integer(int64) :: tables, workspace
    call tesseral_set(options, 'layout', 'packed_by_level')
    call tesseral_set(options, 'radius', 1.0)
    call tesseral_set(options, 'normalization', 'four_pi')
    call tesseral_set(options, 'phase', .false.)
    call tesseral_set(options, 'latitudes', [3, 5])
    call tesseral_set(options, 'workspace_limit', 2_int64**33)
    call tesseral_create_vector_sht(wind, mesh, grid, 3, real64, options)
    call tesseral_destroy(options)
    call tesseral_query(wind, points, modes)
    call tesseral_query_orders(wind, orders)
    call tesseral_query_levels(wind, 3, level, levels)
    call tesseral_query_memory_use(wind, 3, tables, workspace)
    call check(level == 1 + 2 * mod(rank, 2) .and. levels == 2 - mod(rank, 2) .and. workspace > 0, 'levels')
    call check(orders(1)%first == 1 .and. sum(orders%count) == modes%stored(1) .and. modes%ndim == 1, 'orders')
    allocate (u(points%stored(1), points%stored(2), 3), vorticity(modes%stored(1), levels))
    do j = 1, points%count(2)
      u(:, j, :) = cos(latitudes(points%first(2) + j - 1) * degree)
    end do
    allocate (v, east, north, source=2 * u)
    allocate (divergence, first, second, mold=vorticity)
    call tesseral_analysis(wind, u, v, vorticity, divergence)
    if (orders(1)%order == 0) call check(abs(vorticity(2, 1) * sqrt(3.0_real64) - 2) + &
                                         abs(divergence(2, 1) * sqrt(3.0_real64) + 4) < 1e-13_real64, 'known winds')
    call tesseral_horizontal_gradient(wind, vorticity, east, north)
    call check(maxval(abs(east)) + maxval(abs(north - 2 * u)) < 1e-13_real64, 'the gradient')
    call tesseral_adjoint_analysis(wind, vorticity, divergence, east, north)
    call tesseral_adjoint_synthesis(wind, east, north, first, second)
    call check(maxval(abs(first - vorticity) + abs(second - divergence)) < 1e-13_real64, 'the adjoints of winds')
    call tesseral_adjoint_horizontal_gradient(wind, east, north, first)
    call check(maxval(abs(first + 2 * divergence)) < 1e-13_real64, 'the adjoint of the gradient')
    call tesseral_create_spectral_operators(operators, wind)
    call tesseral_kinetic_energy_spectrum(operators, vorticity, divergence, energy(:, :levels))
    call check(abs(3 * energy(1, levels) - 5) < 1e-13_real64, 'kinetic energy')
    call tesseral_kinetic_energy_spectrum(operators, vorticity, energy(:, :levels))
    call check(abs(3 * energy(1, levels) - 1) < 1e-13_real64, 'rotational energy')
    call tesseral_destroy(operators)
    call tesseral_destroy(wind)
  end subroutine

  subroutine segments()
    type(tesseral_options) :: options
    type(tesseral_transform) :: sht
    type(tesseral_segment), allocatable :: found(:)
    real(real64) :: whole(16, 8), own(32)
    integer :: i
    whole = reshape([(i, i=1, 128)], [16, 8])
    call tesseral_set(options, 'segments', [tesseral_segment(8 - rank, 1, 16), tesseral_segment(rank + 1, 9, 8), &
                                            tesseral_segment(rank + 1, 1, 8)])
    call tesseral_create_real_sht(sht, mesh, grid, 3, real64, options)
    call tesseral_query_segments(sht, found, rank=1)
    call check(all(found%ring == [7, 2, 2]) .and. all(found%first == [1, 9, 1]), 'segments count from 1')
    call tesseral_scatter(sht, whole, own)
    call check(all(nint(own) == nint([whole(:, 8 - rank), whole(9:, rank + 1), whole(:8, rank + 1)])), 'their points')
    call tesseral_destroy(sht)
    call tesseral_destroy(options)
  end subroutine

  subroutine own_rows_and_columns()
    type(tesseral_mesh) :: turned
    type(tesseral_transform) :: model
    real(real64), target :: x(8, 4)
    complex(real64), target :: a(2, 2)
    integer :: h, w
    call tesseral_create_mesh(turned, world, h_ranks=rank / 2 * 2 + [1, 0], w_ranks=mod(rank, 2) + [0, 2])
    call tesseral_query(turned, 'h', h)
    call tesseral_query(turned, 'w', w)
    call check(h == 1 - mod(rank, 2) .and. w == rank / 2, 'the coordinates of listed ranks')
    call tesseral_create_model_sht(model, turned, grid, 3, real64)
    x = 1
    a = 0
    a(1, 1) = 10
    call tesseral_analysis(model, [tesseral_scalars(a, x, accumulates=.true.)])
    if (h + w == 0) call check(abs(a(1, 1) - 10 - sqrt(16 * atan(1.0_real64))) < 1e-13_real64, 'a set that accumulates')
    call tesseral_destroy(model)
    call tesseral_destroy(turned)
  end subroutine

  subroutine layers()
    type(tesseral_group) :: row
    type(tesseral_linear) :: up, down
    type(tesseral_feature_run), allocatable :: features(:)
    real(real64), allocatable :: w1(:, :), b1(:), w2(:, :), hidden(:, :), dw(:, :)
    real(real64) :: whole1(3, 5), bias1(5), whole2(5, 2), bias2(2), b2(2), x(3, 4), y(2, 4), dense(5, 4), dx(3, 4)
    integer :: extents(2), i
    call tesseral_create_group(row, mesh, 'columns')
    call tesseral_create_column_linear(up, row, 3, 5, real64)
    call tesseral_create_row_linear(down, row, 5, 2, real64)
    call tesseral_query(up, weight_shape=extents, features=features)
    call check(extents(1) == 3 .and. features(1)%first == 1 + 3 * mod(rank, 2), 'the shard')
    allocate (w1(3, extents(2)), b1(extents(2)), w2(extents(2), 2), hidden(extents(2), 4), dw(3, extents(2)))
    call tesseral_linear_initialize(up, w1, b1, tesseral_kaiming_uniform, seed=1)
    call tesseral_linear_gather(up, w1, b1, whole1, bias1)
    whole2 = reshape([(sin(real(i, real64)), i = 1, 10)], [5, 2])
    x = reshape([(cos(real(i, real64)), i = 1, 12)], [3, 4])
    bias2 = [1, 2]
    call tesseral_linear_load(down, transpose(whole2), bias2, w2, b2, tesseral_outputs_first)
    call tesseral_linear_forward(up, x, w1, b1, hidden)
    call tesseral_linear_forward(down, hidden, w2, b2, y)
    dense = matmul(transpose(whole1), x) + spread(bias1, 2, 4)
    call check(maxval(abs(y - matmul(transpose(whole2), dense) - spread(bias2, 2, 4))) < 1e-13_real64, 'forward')
    dw = 1
    call tesseral_linear_backward(up, x, w1, b1, hidden, weight_gradient=dw, dx=dx, accumulate=.true.)
    call check(maxval(abs(dx - matmul(whole1, dense))) + maxval(abs(dw - 1 - matmul(x, transpose(hidden)))) &
               < 1e-13_real64, 'backward')
    call tesseral_destroy(up)
    call tesseral_destroy(down)
    call tesseral_destroy(row)
  end subroutine

  subroutine feature_dimension()
    type(tesseral_options) :: options
    type(tesseral_group) :: alone
    type(tesseral_linear) :: layer
    real(real64), parameter :: x(2, 2, 1) = reshape([1, 2, 4, 8], [2, 2, 1]), w(2, 2) = reshape([1, 1, 0, 0], [2, 2])
    integer, parameter :: sums(4, 2) = reshape([3, 0, 12, 0, 5, 10, 0, 0], [4, 2])
    real(real64) :: y(2, 2, 1)
    integer :: d
    call tesseral_create_group(alone)
    call tesseral_set(options, 'bias', .false.)
    do d = 1, 2
      call tesseral_set(options, 'feature_dim', d)
      call tesseral_create_column_linear(layer, alone, 2, 2, real64, options)
      call tesseral_linear_forward(layer, x, w, y=y)
      call check(all(nint(reshape(y, [4])) == sums(:, d)), 'feature_dim counts as Fortran does')
      call tesseral_destroy(layer)
    end do
    call tesseral_set(options, 'feature_dim', -1, stat, message)
    call check(stat == tesseral_invalid_argument .and. index(message, 'at least 1') > 0, 'a feature_dim from C')
    call tesseral_destroy(options)
    call tesseral_destroy(alone)
  end subroutine

  subroutine stale_copies()
    type(tesseral_grid) :: first, copy, later
    type(tesseral_options) :: options, options_copy
    integer :: rings
    call tesseral_create_grid(first, tesseral_gauss, 4, 8)
    copy = first
    call tesseral_destroy(first)
    ! It most likely takes the first one's address.
    call tesseral_create_grid(later, tesseral_gauss, 6, 8)
    call tesseral_query(copy, rings=rings, stat=stat, errmsg=message)
    call check(stat == tesseral_invalid_argument .and. index(message, 'destroyed') > 0, 'a copy of a destroyed grid')
    call tesseral_destroy(copy)
    call tesseral_query(later, rings=rings)
    call check(rings == 6, 'destroying that copy harms no other grid')
    call tesseral_destroy(later)
    call tesseral_set(options, 'south_first', .true.)
    options_copy = options
    call tesseral_destroy(options)
    call tesseral_create_grid(later, tesseral_gauss, 6, 8, options_copy, stat, message)
    call check(stat == tesseral_invalid_argument .and. index(message, 'destroyed') > 0, 'a copy of destroyed options')
    call tesseral_set(options_copy, 'south_first', .true., stat, message)
    call check(stat == tesseral_invalid_argument, 'a key for such a copy')
  end subroutine

  subroutine faults()
    type(tesseral_transform) :: sht
    type(tesseral_group) :: group
    type(tesseral_mesh) :: other
    real(real64) :: x(8, 4)
    complex(real64) :: a(2, 2)
    complex(real32) :: narrow(2, 2)
    x = 0
    call tesseral_analysis(sht, x, a, stat=stat, errmsg=message)
    call check(stat == tesseral_invalid_argument .and. index(message, 'null') > 0, 'a transform that was not created')
    call tesseral_create_group(group, MPI_COMM_NULL, stat=stat, errmsg=message)
    call check(index(message, 'MPI_COMM_NULL') > 0, 'the null communicator')
    call tesseral_create_mesh(other, world, ['h', 'w'], [4], stat, message)
    call check(stat == tesseral_invalid_argument, 'fewer sizes than names')
    call tesseral_create_real_sht(sht, mesh, grid, 3, merge(3, real64, rank == 1), stat=stat, errmsg=message)
    call check(stat == tesseral_dtype_mismatch .and. index(message, 'rank 1') > 0, 'a kind that is not real')
    call tesseral_create_real_sht(sht, mesh, grid, 3, real64)
    call tesseral_analysis(sht, x(:merge(7, 8, rank == 1), :), a, stat=stat, errmsg=message)
    call check(stat == tesseral_shape_mismatch .and. index(message, 'rank 1') > 0, 'a wrong shape')
    call tesseral_analysis(sht, real(x, real32), narrow, stat=stat, errmsg=message)
    call check(stat == tesseral_dtype_mismatch .and. index(message, 'f32') > 0, 'a wrong kind')
    message = 'kept'
    call tesseral_analysis(sht, x, a, stat=stat, errmsg=message)
    call check(stat == tesseral_ok .and. message == 'kept', 'the next call')
    call tesseral_destroy(sht)
  end subroutine
end program
