! Times ecTrans's scalar transforms. Its own benchmark always transforms winds too.
!
! Arguments: TRUNCATION NLAT NLON FIELDS REPEATS BLOCK WAVE_SETS FLT. BLOCK is NPROMA, or 0 for no blocking.
! NLON is 0 for the octahedral grid, and FLT is 1 for the fast Legendre transform.
! For each repeat it prints the seconds of analysis and of synthesis, and the error of the round trip.
program ectrans_driver
  use mpi, only: mpi_allreduce, mpi_barrier, mpi_comm_world, mpi_double_precision, mpi_in_place, mpi_max, mpi_wtime
  use mpl_module, only: mpl_end, mpl_init, mpl_myrank, mpl_nproc
  use parkind1, only: jprb
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "trans_inq.h"
#include "inv_trans.h"
#include "dir_trans.h"

  integer :: truncation, nlat, nlon, fields, repeats, block, wave_sets
  integer :: ranks, reals, points, own_set, i, status
  integer, allocatable :: lengths(:), set_of_field(:)
  real(jprb), allocatable :: grid(:, :, :), given(:, :), found(:, :)
  double precision :: start, figures(3)

  truncation = argument(1)
  nlat = argument(2)
  nlon = argument(3)
  fields = argument(4)
  repeats = argument(5)
  block = argument(6)
  wave_sets = argument(7)

  call mpl_init(ldinfo=.false.)
  ranks = mpl_nproc()
  call setup_trans0(kprintlev=0, kprgpns=ranks, kprgpew=1, kprtrw=wave_sets, ldmpoff=ranks == 1, ldalloperm=.true.)
  lengths = [(merge(nlon, 16 + 4*min(i, nlat + 1 - i), nlon > 0), i=1, nlat)]
  call setup_trans(ksmax=truncation, kdgl=nlat, kloen=lengths, ldsplit=.true., ldusefftw=.true., &
                   lduseflt=argument(8) == 1)
  call trans_inq(kspec2=reals, kgptot=points, kmysetv=own_set)
  if (block == 0) block = points
  set_of_field = [(mod(i - 1, ranks/wave_sets) + 1, i=1, fields)]
  allocate (grid(block, fields, (points + block - 1)/block))
  allocate (given(count(set_of_field == own_set), reals), found(count(set_of_field == own_set), reals))
  call random_number(grid)
  grid = grid - 0.5_jprb
  call dir_trans(pgp=grid, pspscalar=given, kproma=block, kvsetsc=set_of_field)

  do i = 0, repeats
    call mpi_barrier(mpi_comm_world, status)
    start = mpi_wtime()
    call inv_trans(pspscalar=given, pgp=grid, kproma=block, kvsetsc=set_of_field)
    figures(2) = mpi_wtime() - start
    call mpi_barrier(mpi_comm_world, status)
    start = mpi_wtime()
    call dir_trans(pgp=grid, pspscalar=found, kproma=block, kvsetsc=set_of_field)
    figures(1) = mpi_wtime() - start
    figures(3) = sqrt(sum(dble(found - given)**2)/sum(dble(given)**2))
    call mpi_allreduce(mpi_in_place, figures, 3, mpi_double_precision, mpi_max, mpi_comm_world, status)
    if (i > 0 .and. mpl_myrank() == 1) print '(a, 3es16.6)', 'figures', figures
  end do
  call mpl_end(ldmeminfo=.false.)

contains

  integer function argument(position)
    integer, intent(in) :: position
    character(32) :: typed
    call get_command_argument(position, typed)
    read (typed, *) argument
  end function

end program
