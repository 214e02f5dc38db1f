! Notes what FSPGL_PROC is given, and changes it in a way that tells its fields, rings and orders apart.
module in_fourier_space
  use parkind1, only: jprb
  implicit none
  real(jprb), allocatable :: seen_values(:, :, :), seen_cosines(:)
  integer, allocatable :: seen_counts(:, :)
contains
  subroutine change_order(km, ksl, kdgl, kfields, pr1mu2, pfield, kptru, kflduv, kfldsc, kfldptruv)
    integer, intent(in) :: km, ksl, kdgl, kfields, kptru, kflduv, kfldsc, kfldptruv(kflduv)
    real(jprb), intent(in) :: pr1mu2(kdgl)
    real(jprb), intent(inout) :: pfield(2*kfields, 0:kdgl + 1)
    integer :: ring, row, first_scalar
    seen_counts(:, km) = seen_counts(:, km) + [1, ksl, kdgl, kfields, kptru, kflduv, kfldsc, sum(kfldptruv**2)]
    seen_cosines = pr1mu2
    first_scalar = kptru + 4*kflduv
    do ring = ksl, kdgl + 1 - ksl
      do row = 1, 2*kfields, merge(2, 1, km == 0)
        seen_values(mod(row, 2), km, (row + 1)/2) = seen_values(mod(row, 2), km, (row + 1)/2) + ring*pfield(row, ring)
        pfield(row, ring) = pfield(row, ring)*(1 + pr1mu2(ring)*row/kfields + 0.01_jprb*ring + 0.1_jprb*km)
      end do
      ! The first field of a kind takes from the last, however many there are.
      if (kflduv > 0) pfield(kptru, ring) = pfield(kptru, ring) + pfield(first_scalar - 2, ring)
      if (kfldsc > 0) pfield(first_scalar, ring) = pfield(first_scalar + 2*kfldsc - 2, ring) + merge(1, 0, km < 2)
    end do
  end subroutine
end module
