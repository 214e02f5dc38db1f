! Winds to vorticity and divergence and back, on a 2 x 2 mesh, in a model's own arrays with halos.
program winds_with_halos
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use tesseral
  implicit none
  integer, parameter :: levels = 3, halo = 2
  real(real64), parameter :: degree = acos(-1.0_real64) / 180
  type(tesseral_group) :: world
  type(tesseral_mesh) :: mesh
  type(tesseral_grid) :: grid
  type(tesseral_options) :: options
  type(tesseral_transform) :: wind
  type(tesseral_block) :: points, modes
  real(real64), allocatable :: latitudes(:), u(:, :, :), v(:, :, :), before(:, :, :)
  complex(real64), allocatable :: vorticity(:, :, :), divergence(:, :, :)
  real(real64) :: error
  integer :: nx, ny, j, rank

  call MPI_Init()
  call tesseral_create_group(world, MPI_COMM_WORLD)
  call tesseral_create_mesh(mesh, world, h=2, w=2)
  call tesseral_create_grid(grid, tesseral_gauss, nlat=48, nlon=96)
  call tesseral_set(options, 'split', 'balanced')
  call tesseral_create_vector_sht(wind, mesh, grid, truncation=31, kind=real64, options=options)

  call tesseral_query(wind, grid=points, coefficients=modes)
  nx = points%stored(1)
  ny = points%stored(2)
  allocate (u(1 - halo:nx + halo, 1 - halo:ny + halo, levels), source=-999.0_real64)
  allocate (v, source=u)
  allocate (vorticity(modes%stored(1), modes%stored(2), levels))
  allocate (divergence, mold=vorticity)

  call tesseral_query(grid, latitudes=latitudes)
  do j = 1, ny
    u(1:nx, j, :) = 20 * cos(latitudes(points%first(2) + j - 1) * degree)
    v(1:nx, j, :) = 5 * sin(2 * latitudes(points%first(2) + j - 1) * degree)
  end do
  before = u

  call tesseral_analysis(wind, u(1:nx, 1:ny, :), v(1:nx, 1:ny, :), vorticity, divergence)
  u(1:nx, 1:ny, :) = 0
  call tesseral_synthesis(wind, vorticity, divergence, u(1:nx, 1:ny, :), v(1:nx, 1:ny, :))

  ! The halos are compared too: they have not been touched.
  error = maxval(abs(u - before))
  call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  call tesseral_query(world, rank=rank)
  if (rank == 0) print '(a, es12.5)', 'vorticity at (l, m) = (1, 0):', vorticity(1, 2, 1)%re
  if (rank == 0) print '(a, es9.2)', 'largest change of u:', error

  call tesseral_destroy(wind)
  call tesseral_destroy(options)
  call tesseral_destroy(grid)
  call tesseral_destroy(mesh)
  call tesseral_destroy(world)
  call MPI_Finalize()
  if (.not. error < 1e-12_real64) error stop
end program
