! Times each routine of ecTrans, and prints its name and its best milliseconds on the slowest rank.
! The arguments are the octahedral grid's number, the fields, NPROMA, and the wave sets.
program stand_in_routines
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpl_module, only: mpl_barrier, mpl_end, mpl_init, mpl_myrank, mpl_nproc
  use parkind1, only: jprb
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "trans_inq.h"
#include "trans_pnm.h"
#include "ini_spec_dist.h"
#include "inv_trans.h"
#include "dir_trans.h"
#include "inv_transad.h"
#include "dir_transad.h"
#include "dist_grid.h"
#include "gath_grid.h"
#include "dist_spec.h"
#include "gath_spec.h"
#include "specnorm.h"
#include "gpnorm_trans.h"
#include "vordiv_to_uv.h"
#include "trans_release.h"
#include "trans_end.h"
  character(*), parameter :: names(*) = [character(32) :: 'INV_TRANS', 'INV_TRANS with FSPGL_PROC', 'DIR_TRANS', &
    'INV_TRANSAD', 'DIR_TRANSAD', 'SPECNORM', 'GPNORM_TRANS', 'VORDIV_TO_UV', 'GATH_SPEC', 'DIST_SPEC', 'GATH_GRID', &
    'DIST_GRID', 'TRANS_INQ', 'INI_SPEC_DIST', 'TRANS_PNM', 'TRANS_INQ of PRPNM', 'SETUP_TRANS']
  integer :: half, fields, block, wave_sets, ranks, own_set, reals, all_reals, points, all_points, rows, columns
  integer :: routine, own, rooted, calls, i, second
  integer, allocatable :: lengths(:), owners(:), roots(:), places(:)
  real(jprb), allocatable :: weights(:)
  real(jprb), allocatable :: sp(:, :, :), gp(:, :, :), whole_sp(:, :), whole_gp(:, :), norms(:, :), functions(:, :)
  real(real64) :: best, started
  external :: damp_order_0

  half = argument(1)
  fields = argument(2)
  block = argument(3)
  wave_sets = argument(4)
  call mpl_init(ldinfo=.false.)
  ranks = mpl_nproc()
  lengths = [(20 + 4*min(i, 2*half - 1 - i), i=0, 2*half - 1)]
  call setup_trans0(kmax_resol=2, kprgpns=ranks, kprtrw=wave_sets, ldeq_regions=.true.)
  call setup_trans(ksmax=half - 1, kdgl=2*half, kloen=lengths, ldsplit=.true., ldusefftw=.true., ldkeeprpnm=.true.)
  call trans_inq(kspec2=reals, kspec2g=all_reals, kgptot=points, kgptotg=all_points, kmysetv=own_set, klei3=rows, &
                 kspolegl=columns)
  owners = [(1 + i*(ranks/wave_sets)/fields, i=0, fields - 1)]
  roots = [(1, i=1, fields)]
  own = count(owners == own_set)
  rooted = count(roots == mpl_myrank())
  if (block == 0) block = points
  allocate (sp(own, reals, 4), gp(block, fields, (points + block - 1)/block), norms(fields, 3))
  allocate (whole_sp(rooted, all_reals), whole_gp(all_points, rooted), functions(rows, columns))
  allocate (places(half), weights(2*half))
  do routine = 1, size(names)
    call random_number(sp)
    call random_number(gp)
    whole_sp = 1
    whole_gp = 1
    best = huge(best)
    ! All ranks must make equally many calls.
    do calls = 1, merge(20, 3, routine > 5 .and. routine < 15)
      if (ranks > 1) call mpl_barrier()
      started = seconds()
      call run(names(routine))
      if (ranks > 1) call mpl_barrier()
      best = min(best, seconds() - started)
    end do
    if (mpl_myrank() == 1) print '(3a, es12.4)', 'timed ', trim(names(routine)), ':', 1e3*best
  end do
  call trans_end()
  call mpl_end(ldmeminfo=.false.)

contains

  subroutine run(name)
    character(*), intent(in) :: name
#define SCALARS pspscalar=sp(:, :, 1), kvsetsc=owners, kproma=block, pgp=gp
    select case (name)
    case ('INV_TRANS')
      call inv_trans(SCALARS)
    case ('INV_TRANS with FSPGL_PROC')
      call inv_trans(SCALARS, fspgl_proc=damp_order_0)
    case ('DIR_TRANS')
      call dir_trans(SCALARS)
    case ('INV_TRANSAD')
      call inv_transad(SCALARS)
    case ('DIR_TRANSAD')
      call dir_transad(SCALARS)
    case ('SPECNORM')
      call specnorm(pspec=sp(:, :, 1), pnorm=norms(:, 1), kvset=owners)
    case ('GPNORM_TRANS')
      call gpnorm_trans(gp, fields, block, norms(:, 1), norms(:, 2), norms(:, 3), .false.)
    case ('VORDIV_TO_UV')
      call vordiv_to_uv(sp(:, :, 1), sp(:, :, 2), sp(:, :, 3), sp(:, :, 4), half - 1, owners)
    case ('GATH_SPEC')
      call gath_spec(whole_sp, fields, roots, owners, 1, sp(:, :, 1))
    case ('DIST_SPEC')
      call dist_spec(whole_sp, fields, roots, owners, 1, sp(:, :, 1))
    case ('GATH_GRID')
      call gath_grid(whole_gp, block, fields, roots, 1, gp)
    case ('DIST_GRID')
      call dist_grid(whole_gp, block, fields, roots, 1, gp)
    case ('TRANS_INQ')
      call trans_inq(kspec2=reals, kgptot=points, kasm0=places, pgw=weights)
    case ('INI_SPEC_DIST')
      call ini_spec_dist(half - 1, half - 1, wave_sets, 1, kasm0=places)
    case ('TRANS_PNM')
      do i = 0, half - 1
        call trans_pnm(1, i, functions)
      end do
    case ('TRANS_INQ of PRPNM')
      call trans_inq(prpnm=functions)
    case ('SETUP_TRANS')
      call setup_trans(ksmax=half - 1, kdgl=2*half, kloen=lengths, ldsplit=.true., ldusefftw=.true., kresol=second)
      call trans_release(second)
    end select
  end subroutine

  integer function argument(number)
    integer, intent(in) :: number
    character(16) :: text
    call get_command_argument(number, text)
    read (text, *) argument
  end function

  real(real64) function seconds()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    seconds = real(ticks, real64)/rate
  end function

end program

subroutine damp_order_0(km, ksl, kdgl, kfields, pr1mu2, pfield, kptru, kflduv, kfldsc, kfldptruv)
  use parkind1, only: jprb
  implicit none
  integer, intent(in) :: km, ksl, kdgl, kfields, kptru, kflduv, kfldsc, kfldptruv(kflduv)
  real(jprb), intent(in) :: pr1mu2(kdgl)
  real(jprb), intent(inout) :: pfield(2*kfields, 0:kdgl + 1)
  if (km == 0) pfield(kptru, ksl:kdgl + 1 - ksl) = pfield(kptru, ksl:kdgl + 1 - ksl)/(1 + pr1mu2(ksl:kdgl + 1 - ksl))
end subroutine
