! Prints the best milliseconds of some calls through the Fortran module, in float64 on a Gauss grid.
! The arguments are the truncation and the number of fields.
program fortran_calls
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use tesseral
  implicit none
  character(*), parameter :: names(*) = [character(14) :: 'analysis', 'synthesis', 'laplacian', 'power_spectrum']
  type(tesseral_group) :: alone
  type(tesseral_mesh) :: mesh
  type(tesseral_grid) :: grid
  type(tesseral_transform) :: sht
  type(tesseral_spectral_operators) :: operators
  real(real64), allocatable :: x(:, :, :), power(:, :)
  complex(real64), allocatable :: a(:, :, :), b(:, :, :)
  integer(int64) :: start, finish, best, rate
  integer :: degrees, fields, which, round

  degrees = argument(1) + 1
  fields = argument(2)
  call tesseral_create_group(alone)
  call tesseral_create_mesh(mesh, alone, h=1, w=1)
  call tesseral_create_grid(grid, tesseral_gauss, nlat=degrees, nlon=2 * degrees)
  call tesseral_create_real_sht(sht, mesh, grid, truncation=degrees - 1, kind=real64)
  call tesseral_create_spectral_operators(operators, sht)
  allocate (x(2 * degrees, degrees, fields), a(degrees, degrees, fields), power(degrees, fields))
  allocate (b, mold=a)
  call random_number(x)

  do which = 1, size(names)
    best = huge(best)
    do round = 1, 6
      call system_clock(start, rate)
      select case (which)
      case (1)
        call tesseral_analysis(sht, x, a)
      case (2)
        call tesseral_synthesis(sht, a, x)
      case (3)
        call tesseral_laplacian(operators, a, b)
      case (4)
        call tesseral_power_spectrum(operators, a, power)
      end select
      call system_clock(finish)
      best = min(best, finish - start)
    end do
    print *, trim(names(which)), 1e3_real64 * best / rate
  end do

contains

  integer function argument(number)
    integer, intent(in) :: number
    character(20) :: text
    call get_command_argument(number, text)
    read (text, *) argument
  end function
end program
