! Gives the GPU library arrays that are on the GPU already, and holds the results against those from host arrays.
! With an argument, it claims that an array on the host is on the GPU.

! Stands in for OpenACC's table of present data, with one entry.
module present_table
  use, intrinsic :: iso_c_binding
  implicit none
  type(c_ptr) :: on_host = c_null_ptr, on_gpu = c_null_ptr
  interface
    integer(c_int) function cuda_malloc(address, bytes) bind(c, name='cudaMalloc')
      import
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuda_copy(to, from, bytes, kind, stream) bind(c, name='cudaMemcpyAsync')
      import
      type(c_ptr), value :: to, from, stream
      integer(c_size_t), value :: bytes
      integer(c_int), value :: kind
    end function
    integer(c_int) function cuda_wait(stream) bind(c, name='cudaStreamSynchronize')
      import
      type(c_ptr), value :: stream
    end function
  end interface
contains
  type(c_ptr) function acc_deviceptr(address) bind(c)
    type(c_ptr), value :: address
    acc_deviceptr = c_null_ptr
    if (c_associated(address, on_host)) acc_deviceptr = on_gpu
  end function

  subroutine move(to, from, count)
    type(c_ptr), intent(in) :: to, from
    integer, intent(in) :: count
    integer(c_int), parameter :: by_the_addresses = 4
    if (cuda_copy(to, from, 8_c_size_t*count, by_the_addresses, c_null_ptr) /= 0) error stop 'cudaMemcpyAsync'
    if (cuda_wait(c_null_ptr) /= 0) error stop 'cudaStreamSynchronize'
  end subroutine
end module

program arrays_on_gpu
  use present_table
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "inv_trans.h"
#include "dir_trans.h"
#include "gpnorm_trans.h"
#include "specnorm.h"
#include "trans_end.h"
  ! More fields than one batch of host arrays takes.
  integer, parameter :: fields = 70, block = 50, blocks = 11, reals = 72
  real(c_double), target :: spectra(fields, reals), found_spectra(fields, reals), expected_spectra(fields, reals)
  real(c_double), target :: expected(block, fields, blocks), found(block, fields, blocks)
  real(c_double) :: norms(fields, 4), expected_norms(fields, 4)
  real(c_double), pointer :: grid_on_gpu(:, :, :)
  type(c_ptr) :: address
  integer :: i

  call setup_trans0(ldmpoff=.true.)
  call setup_trans(ksmax=7, kdgl=16)
  spectra = reshape([(sin(0.37_c_double*i*i), i=1, size(spectra))], shape(spectra))
  expected = 5
  call inv_trans(pspscalar=spectra, pgp=expected, kproma=block)
  call dir_trans(pspscalar=expected_spectra, pgp=expected, kproma=block)
  call gpnorm_trans(expected, fields, block, expected_norms(:, 1), expected_norms(:, 2), expected_norms(:, 3), .false.)
  call specnorm(expected_norms(:, 4), expected_spectra)
  if (any(expected(13:, :, blocks) /= 5)) error stop 'what follows the last point was written'
  if (command_argument_count() > 0) call inv_trans(pspscalar=spectra, pgp=found, kproma=block, lpgp_on_gpu=.true.)

  ! The grid by its address on the GPU, and the spectra from the host.
  if (cuda_malloc(address, 8_c_size_t*size(found)) /= 0) error stop 'cudaMalloc'
  call c_f_pointer(address, grid_on_gpu, shape(found))
  found = 5
  call move(address, c_loc(found), size(found))
  call inv_trans(pspscalar=spectra, pgp=grid_on_gpu, kproma=block, lpgp_on_gpu=.true.)
  call move(c_loc(found), address, size(found))
  call compare('a grid at a device address', [found], [expected])

  ! Spectra that are present are written on the GPU alone, and read there.
  if (cuda_malloc(on_gpu, 8_c_size_t*size(spectra)) /= 0) error stop 'cudaMalloc'
  on_host = c_loc(spectra)
  spectra = 7
  call dir_trans(pspscalar=spectra, pgp=grid_on_gpu, kproma=block, lpgp_on_gpu=.true.)
  if (any(spectra /= 7)) error stop 'present spectra were copied to the host'
  call move(c_loc(found_spectra), on_gpu, size(spectra))
  call compare('present spectra', [found_spectra], [expected_spectra])
  call specnorm(norms(:, 4), spectra)

  ! A grid that is present.
  on_host = c_loc(found)
  on_gpu = address
  found = 7
  call gpnorm_trans(found, fields, block, norms(:, 1), norms(:, 2), norms(:, 3), .false., lpgp_on_gpu=.true.)
  call compare('the norms', [norms], [expected_norms])
  call dir_trans(pspscalar=spectra, pgp=found, kproma=block, lpgp_on_gpu=.true.)
  call compare('a present grid', [spectra], [expected_spectra])
  call trans_end()
  print '(a)', 'passed'

contains

  subroutine compare(name, values, wanted)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: values(:), wanted(:)
    if (.not. norm2(values - wanted) <= 1e-13*norm2(wanted)) error stop name
  end subroutine

end program
