!> A model's whole step: the calls that take a list of field sets.
module tesseral_steps
  use tesseral_c
  use tesseral_objects, only: tesseral_transform
  implicit none (type, external)
  private
  public :: tesseral_analysis, tesseral_synthesis, tesseral_adjoint_analysis, tesseral_adjoint_synthesis, field_set_of

  !> Made by `tesseral_scalars` or `tesseral_winds`. It points at their arrays, and can be used for as long as those
  !> exist. A call takes up to 1,024 sets. All ranks list the same kinds, with the same optional arrays, numbers of
  !> fields and owners.
  type, public :: tesseral_field_set
    private
    type(c_field_set) :: arrays
    integer(c_int), allocatable :: owners(:)
  end type

  interface tesseral_analysis
    module procedure :: model_analysis
  end interface
  interface tesseral_synthesis
    module procedure :: model_synthesis
  end interface
  interface tesseral_adjoint_analysis
    module procedure :: model_adjoint_analysis
  end interface
  interface tesseral_adjoint_synthesis
    module procedure :: model_adjoint_synthesis
  end interface

contains

  type(tesseral_field_set) function field_set_of(arrays, blocked, owners, accumulates) result(set)
    type(c_field_set), intent(in) :: arrays
    logical, intent(in), optional :: blocked, accumulates
    integer, intent(in), optional, target :: owners(..)
    set%arrays = arrays
    if (present(blocked)) set%arrays%blocked = merge(1, 0, blocked)
    if (present(accumulates)) set%arrays%accumulates = merge(1, 0, accumulates)
    if (.not. present(owners)) return
    set%owners = int(integers_of(owners), c_int)
    if (rank(owners) /= 1) set%arrays%owner_count = -1
  end function

  function for_c(sets, device) result(listed)
    type(tesseral_field_set), intent(in), target :: sets(:)
    integer(c_int32_t), intent(in) :: device
    type(c_field_set) :: listed(size(sets))
    integer :: i
    do i = 1, size(sets)
      listed(i) = sets(i)%arrays
      listed(i)%spectra%device = device
      listed(i)%values%device = device
      listed(i)%eastward%device = device
      listed(i)%northward%device = device
      listed(i)%grid_vorticity%device = device
      listed(i)%grid_divergence%device = device
      if (.not. allocated(sets(i)%owners)) cycle
      if (size(sets(i)%owners) == 0) cycle
      listed(i)%owner_count = size(sets(i)%owners)
      listed(i)%owners = c_loc(sets(i)%owners)
    end do
  end function

  !> From the sets' values and winds to their spectra. It refuses the optional grid arrays. Collective.
  subroutine model_analysis(model, sets, stream, stat, errmsg)
    type(tesseral_transform), intent(in) :: model
    type(tesseral_field_set), intent(in), target :: sets(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_model_analysis(handle_of(model), size(sets, kind=c_int64_t), &
                for_c(sets, device_of(model)), stream_or_null(stream)), stat, errmsg)
  end subroutine

  !> From the spectra to every grid array that the sets have. Collective.
  subroutine model_synthesis(model, sets, stream, stat, errmsg)
    type(tesseral_transform), intent(in) :: model
    type(tesseral_field_set), intent(in), target :: sets(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_model_synthesis(handle_of(model), size(sets, kind=c_int64_t), &
                for_c(sets, device_of(model)), stream_or_null(stream)), stat, errmsg)
  end subroutine

  !> The transpose of a model's analysis, from the spectra to values and winds. Collective.
  subroutine model_adjoint_analysis(model, sets, stream, stat, errmsg)
    type(tesseral_transform), intent(in) :: model
    type(tesseral_field_set), intent(in), target :: sets(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_model_adjoint_analysis(handle_of(model), size(sets, kind=c_int64_t), &
                for_c(sets, device_of(model)), stream_or_null(stream)), stat, errmsg)
  end subroutine

  !> The transpose of a model's synthesis. Each spectrum gets the sum of what its grid arrays give. Collective.
  subroutine model_adjoint_synthesis(model, sets, stream, stat, errmsg)
    type(tesseral_transform), intent(in) :: model
    type(tesseral_field_set), intent(in), target :: sets(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_model_adjoint_synthesis(handle_of(model), size(sets, kind=c_int64_t), &
                for_c(sets, device_of(model)), stream_or_null(stream)), stat, errmsg)
  end subroutine
end module
