! The Fortran module on device arrays and a stream of their own, against the same step on the CPU.
program fortran_check
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: wp => real64
  use tesseral
  implicit none

  interface
    integer(c_int) function cuda_malloc(address, bytes) bind(c, name='cudaMalloc')
      import
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuda_copy(target, source, bytes, kind, stream) bind(c, name='cudaMemcpyAsync')
      import
      type(c_ptr), value :: target, source, stream
      integer(c_size_t), value :: bytes
      integer(c_int), value :: kind
    end function
    integer(c_int) function cuda_stream(stream, flags) bind(c, name='cudaStreamCreateWithFlags')
      import
      type(c_ptr), intent(out) :: stream
      integer(c_int), value :: flags
    end function
  end interface

  ! O8 has 544 points, so the last block is partly used. T7 has 36 coefficients.
  integer, parameter :: points = 544, nproma = 24, blocks = 23, levels = 2, reals = 72
  integer, parameter :: grid_size = nproma * levels * 3 * blocks, spectral_size = levels * reals * 3
  integer, parameter :: total = grid_size + spectral_size + 2 * points + 2 * reals
  integer(c_size_t), parameter :: bytes = 8 * total
  integer(c_int), parameter :: non_blocking = 1, either_way = 4
  real(wp), target :: given(total), expected(total), found(total)
  real(wp), pointer :: on_device(:)
  type(tesseral_group) :: cpu, gpu
  type(tesseral_options) :: options
  type(c_ptr) :: address, stream

  call random_number(given)
  expected = given
  call tesseral_create_group(cpu)
  call compute(cpu, expected, c_null_ptr)

  call tesseral_set(options, 'device', 'cuda:0')
  call tesseral_create_group(gpu, options=options)
  if (cuda_stream(stream, non_blocking) /= 0) error stop 'cudaStreamCreateWithFlags'
  if (cuda_malloc(address, bytes) /= 0) error stop 'cudaMalloc'
  call c_f_pointer(address, on_device, [total])
  if (cuda_copy(address, c_loc(given), bytes, either_way, stream) /= 0) error stop 'cudaMemcpyAsync'
  call compute(gpu, on_device, stream)
  if (cuda_copy(c_loc(found), address, bytes, either_way, stream) /= 0) error stop 'cudaMemcpyAsync'
  call tesseral_synchronize(gpu, stream)
  if (.not. all(abs(found - expected) < 1e-12_wp) .or. count(abs(found - given) > 0) < total / 2) error stop 'wrong'

contains

  ! All arrays are cut from one piece of memory, which the host may not read on a GPU.
  subroutine compute(group, memory, stream)
    type(tesseral_group), intent(in) :: group
    real(wp), target :: memory(:)
    type(c_ptr), intent(in) :: stream
    type(tesseral_mesh) :: mesh
    type(tesseral_grid) :: grid
    type(tesseral_options) :: packed
    type(tesseral_transform) :: model, sht
    type(tesseral_spectral_operators) :: operators
    type(tesseral_field_set) :: state(2)
    real(wp), pointer :: fields(:, :, :, :), spectra(:, :, :), interleaved(:, :)
    complex(wp), pointer :: a(:, :)

    call c_f_pointer(c_loc(memory(1)), fields, [nproma, levels, 3, blocks])
    call c_f_pointer(c_loc(memory(grid_size + 1)), spectra, [levels, reals, 3])
    call c_f_pointer(c_loc(memory(grid_size + spectral_size + 1)), interleaved, [2, points])
    call c_f_pointer(c_loc(memory(total - 2 * reals + 1)), a, [reals / 2, 2])
    call tesseral_create_mesh(mesh, group, h=1, w=1)
    call tesseral_create_octahedral_grid(grid, 8)
    call tesseral_set(packed, 'layout', 'packed')
    call tesseral_create_model_sht(model, mesh, grid, truncation=7, kind=wp, options=packed)
    call tesseral_create_real_sht(sht, mesh, grid, 7, wp, packed)
    call tesseral_create_spectral_operators(operators, sht)

    state = [tesseral_winds(spectra(:, :, 1), spectra(:, :, 2), fields(:, :, 1, :), fields(:, :, 2, :), blocked=.true.), &
             tesseral_scalars(spectra(:, :, 3), fields(:, :, 3, :), blocked=.true.)]
    call tesseral_analysis(model, state, stream=stream)
    call tesseral_synthesis(model, state, stream=stream)
    call tesseral_analysis(sht, interleaved(1, :), a(:, 1), stream=stream)
    call tesseral_laplacian(operators, a(:, 1), a(:, 2), stream=stream)
    call tesseral_synthesis(sht, a(:, 2), interleaved(2, :), stream=stream)
  end subroutine
end program
