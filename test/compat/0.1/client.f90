! A client of the Fortran interface of version 0.1. Run it on 2 ranks. It needs no stored file.
program client
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use mpi_f08
  use tesseral
  implicit none
  type(tesseral_group) :: world
  type(tesseral_mesh) :: mesh
  integer :: rank, ranks

  call MPI_Init()
  call tesseral_create_group(world, MPI_COMM_WORLD)
  call tesseral_query(world, rank=rank, size=ranks)
  call expect('2 ranks', ranks == 2)
  call tesseral_create_mesh(mesh, world, h=2, w=1)
  call winds()
  call layer()
  call tesseral_destroy(mesh)
  call tesseral_destroy(world)
  call MPI_Finalize()

contains

  subroutine expect(what, holds)
    character(*), intent(in) :: what
    logical, intent(in) :: holds
    if (.not. holds) error stop 'wrong: '//what
  end subroutine

  ! On a sphere of radius 2, u = 3 cos(lat) has the vorticity 3 sin(lat) and the streamfunction -6 sin(lat).
  subroutine winds()
    real(real64), parameter :: degree = acos(-1.0_real64) / 180, tolerance = 1e-11_real64
    type(tesseral_grid) :: grid
    type(tesseral_options) :: options
    type(tesseral_transform) :: sht, wind
    type(tesseral_spectral_operators) :: operators
    type(tesseral_block) :: points, modes
    type(tesseral_order_run), allocatable :: orders(:)
    real(real64), allocatable :: latitudes(:), lat(:), u(:), v(:)
    complex(real64), allocatable :: vorticity(:), divergence(:)
    integer, allocatable :: lengths(:)
    real(real64) :: energy(0:3), norm
    complex(real64) :: whole(10)
    character(300) :: message
    integer :: j, n, stat

    call tesseral_create_octahedral_grid(grid, 4)
    call tesseral_set(options, 'preset', 'ecmwf')
    call tesseral_set(options, 'layout', 'packed')
    call tesseral_set(options, 'radius', 2.0_real64)
    call tesseral_set(options, 'points', [90, 118])
    call tesseral_create_real_sht(sht, mesh, grid, truncation=3, kind=real64, options=options)
    call tesseral_create_vector_sht(wind, mesh, grid, truncation=3, kind=real64, options=options)
    call tesseral_create_spectral_operators(operators, wind)
    call tesseral_query(wind, grid=points, coefficients=modes)
    call tesseral_query(grid, latitudes=latitudes, ring_lengths=lengths)
    n = points%count(1)
    allocate (lat(n), u(0:n + 1), v(n), source=0.0_real64)
    allocate (vorticity(modes%stored(1)), divergence(modes%stored(1)))
    associate (everywhere => [(spread(latitudes(j) * degree, 1, lengths(j)), j=1, size(lengths))])
      lat(:) = everywhere(points%first(1):points%first(1) + n - 1)
    end associate
    u(1:n) = 3 * cos(lat)

    call tesseral_analysis(wind, u(1:n), v, vorticity, divergence)
    call tesseral_gather(wind, vorticity, whole)
    if (rank == 0) call expect('vorticity (1, 0)', abs(whole(2) - sqrt(3.0_real64)) < tolerance)
    call tesseral_query_orders(wind, orders)
    call expect('orders', orders(1)%first == 1 .and. all(orders%count == 4 - orders%order))
    call tesseral_kinetic_energy_spectrum(operators, vorticity, divergence, energy)
    call expect('energy', all(abs(energy - [0, 3, 0, 0]) < tolerance))
    call tesseral_norm(operators, vorticity, norm)
    call expect('norm', abs(norm**2 - 3) < tolerance)
    call tesseral_synthesis(wind, divergence, vorticity, u(1:n), v)  ! The swap turns the wind by a right angle.
    call expect('turned wind', all(abs(u) < tolerance) .and. all(abs(v + 3 * cos(lat)) < tolerance))
    call tesseral_inverse_laplacian(operators, vorticity, divergence)
    call tesseral_synthesis(sht, divergence, v)
    call expect('streamfunction', all(abs(v + 6 * sin(lat)) < tolerance))
    message = ''
    call tesseral_analysis(sht, u, vorticity, stat=stat, errmsg=message)
    call expect('an array with its halo is refused', stat == tesseral_shape_mismatch .and. message /= '')
    call tesseral_destroy(operators)
    call tesseral_destroy(wind)
    call tesseral_destroy(sht)
    call tesseral_destroy(options)
    call tesseral_destroy(grid)
  end subroutine

  subroutine layer()
    real(real32), parameter :: whole(4, 3) = reshape([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], [4, 3])
    real(real32), parameter :: whole_bias(3) = [10, 20, 30], whole_x(4) = [1, -2, 3, 5]
    type(tesseral_linear) :: row
    type(tesseral_feature_run), allocatable :: features(:)
    real(real32) :: weight(2, 3), bias(3), x(2), y(3), dx(2)

    call tesseral_create_row_linear(row, world, in_features=4, out_features=3, kind=real32)
    call tesseral_query(row, features=features)
    call expect('features', features(1)%first == 2 * rank + 1 .and. features(1)%count == 2)
    x = whole_x(2 * rank + 1:2 * rank + 2)
    call tesseral_linear_load(row, whole, whole_bias, weight, bias)
    call tesseral_linear_forward(row, x, weight, bias, y)
    call expect('forward', all(abs(y - matmul(whole_x, whole) - whole_bias) < 1e-4))
    call tesseral_linear_backward(row, x, weight, bias, dy=whole_bias, dx=dx)
    call expect('backward', all(abs(dx - matmul(whole(2 * rank + 1:2 * rank + 2, :), whole_bias)) < 1e-4))
    call tesseral_destroy(row)
  end subroutine
end program
