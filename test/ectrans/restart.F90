! Sets up a second resolution after TRANS_END('INTER'), and prints what each handle then means.
program restart
  use parkind1, only: jprb
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "trans_inq.h"
#include "inv_trans.h"
#include "trans_end.h"
  integer :: old, new, old_points, new_points
  real(jprb) :: sp(1, 72) = 0, gp(512, 1, 1) = 0

  call setup_trans0(ldmpoff=.true., kmax_resol=2)
  call setup_trans(ksmax=7, kdgl=16, kresol=old)
  call trans_end('INTER')
  call setup_trans0(ldmpoff=.true., kmax_resol=2)
  call setup_trans(ksmax=3, kdgl=8, kresol=new)
  call trans_inq(kresol=old, kgptot=old_points)
  call trans_inq(kresol=new, kgptot=new_points)
  sp(1, 1) = 5
  call inv_trans(pspscalar=sp, pgp=gp, kresol=old)
  print '(a, 5(1x, i0))', 'found', old, new, old_points, new_points, nint(sum(gp))
end program
