! Makes the mistake that its argument names, and prints "survived" if the library lets it pass.
program misuse
  use parkind1, only: jprb
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "trans_inq.h"
#include "inv_trans.h"
#include "dir_trans.h"
#include "dist_grid.h"
#include "specnorm.h"
#include "trans_pnm.h"
#include "trans_release.h"
  character(20) :: mistake
  real(jprb) :: sp(2, 72) = 0, gp(512, 2, 1) = 0, gp2(512, 2, 1) = 0, table(8, 50)
  real(jprb), allocatable :: wide(:, :), on_rings(:, :, :)
  integer :: short(3), handle
  external :: in_fourier_space

  call get_command_argument(1, mistake)
  if (mistake == 'order') call setup_trans(ksmax=7, kdgl=16)
  if (mistake == 'ranks') call setup_trans0(kprgpns=2, ldmpoff=.true.)
  if (mistake == 'wave sets') call setup_trans0(kprtrw=2, ldmpoff=.true.)
  call setup_trans0(ldmpoff=.true., kmax_resol=2)
  call setup_trans(ksmax=7, kdgl=16)
  select case (mistake)
  case ('stretched')
    call setup_trans(ksmax=7, kdgl=16, pstret=2.4_jprb)
  case ('tendencies')
    call setup_trans(ksmax=7, kdgl=16, ktmax=5)
  case ('weighted')
    call setup_trans(ksmax=7, kdgl=16, ldsplit=.true., pweight=gp(:, 1, 1) + 1)
  case ('odd')
    call setup_trans(ksmax=7, kdgl=15)
  case ('lopsided')
    call setup_trans(ksmax=1, kdgl=2, kloen=[4, 6])
  case ('huge')
    call setup_trans(ksmax=2000000000, kdgl=16)
  case ('many')
    call setup_trans(ksmax=7, kdgl=16)
    call setup_trans(ksmax=7, kdgl=16)
  case ('released')
    call trans_release(1)
    call inv_trans(pspscalar=sp, pgp=gp)
  case ('procedure')
    call inv_trans(pspscalar=sp, pgp=gp, fspgl_proc=in_fourier_space, ldlatlon=.true.)
  case ('polar source')
    call setup_trans(ksmax=63, kdgl=64, kresol=handle)
    allocate (wide(1, 64*65), on_rings(64*128, 1, 1), source=0.0_jprb)
    call inv_trans(pspscalar=wide, pgp=on_rings, fspgl_proc=in_fourier_space, kresol=handle)
  case ('no such order')
    call trans_pnm(km=8, prpnm=table)
  case ('functions')
    call trans_inq(prpnm=table(:, :43))
  case ('short answer')
    call trans_inq(kmyms=short)
  case ('short spectra')
    call inv_trans(pspscalar=sp(:, :70), pgp=gp)
  case ('few fields')
    call inv_trans(pspscalar=sp, pgp=gp, ldscders=.true.)
  case ('few blocks')
    call dir_trans(pspscalar=sp, pgp=gp, kproma=100)
  case ('no divergence')
    call inv_trans(pspvor=sp(:1, :), pgp=gp)
  case ('no grid')
    call inv_trans(pspsc2=sp, pgp=gp)
  case ('two grids')
    call inv_trans(pspscalar=sp, pgp=gp, pgp2=gp2)
  case ('owner')
    call inv_trans(pspscalar=sp, pgp=gp, kvsetsc=[1, 2])
  case ('not regular')
    call inv_trans(pspscalar=sp, pgp=gp, ldlatlon=.true.)
  case ('root')
    call dist_grid(gp2(:, :, 1), kfdistg=2, kfrom=[1, 3], pgp=gp)
  case ('no norm')
    call specnorm(pspec=sp)
  end select
  print '(a)', 'survived'
end program

subroutine in_fourier_space(km, ksl, kdgl, kfields, pr1mu2, pfield)
  use parkind1, only: jprb
  implicit none
  integer, intent(in) :: km, ksl, kdgl, kfields
  real(jprb), intent(in) :: pr1mu2(kdgl)
  real(jprb), intent(inout) :: pfield(2*kfields, 0:kdgl + 1)
  if (km == 60) pfield(1, ksl) = 1
end subroutine
