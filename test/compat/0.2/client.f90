! A client of what the Fortran module gained in version 0.2. Run it on 2 ranks. It needs no stored file.
program client
  use, intrinsic :: iso_fortran_env, only: wp => real64
  use mpi_f08
  use tesseral
  implicit none
  type(tesseral_group) :: world
  type(tesseral_mesh) :: mesh
  type(tesseral_grid) :: grid
  type(tesseral_options) :: options
  type(tesseral_transform) :: model
  ! The second rank has the one level. Each has the 4 points of one ring, in 2 blocks of 3.
  real(wp), allocatable, target :: coefficients(:, :), vorticity(:, :), divergence(:, :)
  real(wp), dimension(3, 1, 2), target :: t, east, north, u, v, curl
  real(wp) :: side
  integer :: rank

  call MPI_Init()
  call tesseral_create_group(world, MPI_COMM_WORLD)
  call tesseral_query(world, rank)
  call tesseral_create_mesh(mesh, world, h_ranks=[rank], w_ranks=[0, 1])
  call tesseral_create_grid(grid, tesseral_gauss, 2, 4)
  call tesseral_set(options, 'preset', 'ecmwf')
  call tesseral_set(options, 'layout', 'packed_by_level')
  call tesseral_set(options, 'radius', 1.0_wp)
  call tesseral_set(options, 'segments', [tesseral_segment(ring=2 - rank, first=1, count=4)])
  call tesseral_create_model_sht(model, mesh, grid, truncation=1, kind=wp, options=options)

  allocate (coefficients(rank, 6), vorticity(rank, 6), divergence(rank, 6), source=0.0_wp)
  coefficients(:, 1) = 5
  coefficients(:, 3) = 2
  vorticity(:, 3) = 2
  call tesseral_synthesis(model, [ &
    tesseral_scalars(coefficients, t, eastward=east, northward=north, blocked=.true., owners=[1]), &
    tesseral_winds(vorticity, divergence, u, v, grid_vorticity=curl, blocked=.true., owners=[1])])
  side = 2 * rank - 1
  call expect('the scalar', t(1, 1, 2), 5 + 2 * side)
  call expect('its northward derivative', north(1, 1, 2), sqrt(8.0_wp))
  call expect('u', u(1, 1, 2), sqrt(2.0_wp))
  call expect('the vorticity on the grid', curl(1, 1, 2), 2 * side)

  call tesseral_analysis(model, [tesseral_scalars(coefficients, t, blocked=.true., owners=[1], accumulates=.true.)])
  if (rank == 1) call expect('the mean, added to itself', coefficients(1, 1), 10.0_wp)
  call tesseral_adjoint_synthesis(model, [tesseral_scalars(coefficients, t, blocked=.true., owners=[1])])
  if (rank == 1) call expect('the sum of the values', coefficients(1, 1), 40.0_wp)
  call tesseral_adjoint_analysis(model, [tesseral_scalars(coefficients, t, blocked=.true., owners=[1])])
  call expect('their weighted spread', t(1, 1, 1), 5 + 2 * side)

  call tesseral_destroy(model)
  call MPI_Finalize()

contains

  subroutine expect(what, value, wanted)
    character(*), intent(in) :: what
    real(wp), intent(in) :: value, wanted
    if (abs(value - wanted) < 1e-11_wp) return
    print *, what, value, wanted
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine
end program
