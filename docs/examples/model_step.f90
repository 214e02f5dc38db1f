! One step of an IFS-like model, on equal regions and in the model's own arrays, with one call each way.
program model_step
  use, intrinsic :: iso_fortran_env, only: wp => real64
  use mpi_f08
  use tesseral
  implicit none
  integer, parameter :: levels = 10, nproma = 16
  type(tesseral_group) :: world
  type(tesseral_mesh) :: mesh
  type(tesseral_grid) :: grid
  type(tesseral_options) :: options
  type(tesseral_transform) :: model
  type(tesseral_block) :: points, modes
  type(tesseral_field_set) :: state(3), with_derivatives(3)
  ! Spectra are (level, 2 x coefficient, variable), and grid arrays (nproma, level, variable, block).
  real(wp), allocatable, target :: vorticity(:, :), divergence(:, :), sptq(:, :, :), spsp(:, :)
  real(wp), allocatable, target :: wind(:, :, :, :), tq(:, :, :, :), sp(:, :, :)
  real(wp), allocatable :: before(:, :, :)
  real(wp) :: error
  integer :: owners(levels), rank, ranks, column, columns, blocks, held, reals, i

  call MPI_Init()
  call tesseral_create_group(world, MPI_COMM_WORLD)
  call tesseral_query(world, rank, ranks)
  call tesseral_create_mesh(mesh, world, h=-1, w=2 - mod(ranks, 2))
  call tesseral_query(mesh, 'w', column, columns)
  call tesseral_create_octahedral_grid(grid, 32)
  call tesseral_set(options, 'preset', 'ecmwf')
  call tesseral_set(options, 'layout', 'packed_by_level')
  call tesseral_set(options, 'ownership', 'equal_regions')
  call tesseral_create_model_sht(model, mesh, grid, truncation=31, kind=wp, options=options)

  ! The columns of the mesh take the levels in turn, and the last one has the surface pressure.
  call tesseral_query(model, grid=points, coefficients=modes)
  owners = [(mod(i - 1, columns), i=1, levels)]
  held = count(owners == column)
  blocks = (points%count(1) + nproma - 1) / nproma
  reals = 2 * modes%count(1)
  allocate (vorticity(held, reals), divergence(held, reals), sptq(held, reals, 2))
  allocate (spsp(merge(1, 0, column == columns - 1), reals))
  allocate (wind(nproma, levels, 6, blocks), tq(nproma, levels, 6, blocks), sp(nproma, 3, blocks))

  state = [tesseral_winds(vorticity, divergence, wind(:, :, 1, :), wind(:, :, 2, :), blocked=.true., owners=owners), &
           tesseral_scalars(sptq, tq(:, :, 1:2, :), blocked=.true., owners=owners), &
           tesseral_scalars(spsp, sp(:, 1:1, :), blocked=.true., owners=[columns - 1])]
  with_derivatives = [ &
    tesseral_winds(vorticity, divergence, u=wind(:, :, 1, :), v=wind(:, :, 2, :), &
                   grid_vorticity=wind(:, :, 3, :), grid_divergence=wind(:, :, 4, :), &
                   u_eastward=wind(:, :, 5, :), v_eastward=wind(:, :, 6, :), blocked=.true., owners=owners), &
    tesseral_scalars(sptq, tq(:, :, 1:2, :), tq(:, :, 3:4, :), tq(:, :, 5:6, :), blocked=.true., owners=owners), &
    tesseral_scalars(spsp, sp(:, 1:1, :), sp(:, 2:2, :), sp(:, 3:3, :), blocked=.true., owners=[columns - 1])]

  call random_number(wind)
  call random_number(tq)
  call random_number(sp)
  call tesseral_analysis(model, state)
  before = sptq

  call tesseral_synthesis(model, with_derivatives)
  ! A model's dynamics and physics go here. This one moves the temperature with the wind, for 10 ms.
  tq(:, :, 1, :) = tq(:, :, 1, :) - 0.01_wp * (wind(:, :, 1, :) * tq(:, :, 3, :) + wind(:, :, 2, :) * tq(:, :, 5, :))
  call tesseral_analysis(model, state)

  error = maxval(abs(sptq(:, :, 2) - before(:, :, 2)))
  call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  if (rank == 0) print '(a, es9.2)', 'largest change of the humidity, which was left alone:', error

  call tesseral_destroy(model)
  call tesseral_destroy(options)
  call tesseral_destroy(grid)
  call tesseral_destroy(mesh)
  call tesseral_destroy(world)
  call MPI_Finalize()
  if (.not. error < 1e-13_wp) error stop
end program
