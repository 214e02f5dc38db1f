!> Between the conventions of C and those of Fortran: handles, texts, statuses and optional arguments.
module tesseral_c
  use, intrinsic :: iso_c_binding, only: c_bool
  use tesseral_c_functions
  implicit none (type, external)

  !> Holds a handle of the C interface. Assignment copies the handle, and not the object.
  type, abstract :: c_object
    private
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int32_t) :: device = c_cpu
    integer(c_int64_t) :: number = 0  !< Tells a copy that its object has been destroyed.
  end type

  interface
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
    integer(c_int64_t) function number_handle() bind(c, name='tesseral_fortran_number_handle')
      import
    end function
    logical(c_bool) function handle_lives(number) bind(c, name='tesseral_fortran_handle_lives')
      import
      integer(c_int64_t), value :: number
    end function
    subroutine forget_handle(number) bind(c, name='tesseral_fortran_forget_handle')
      import
      integer(c_int64_t), value :: number
    end subroutine
    type(c_ptr) function destroyed_options() bind(c, name='tesseral_fortran_destroyed_options')
      import
    end function
  end interface

contains

  !> Whether it is a copy of a handle that has been destroyed.
  logical function is_stale(object)
    class(c_object), intent(in) :: object
    is_stale = .not. handle_lives(object%number)
  end function

  !> Null for an object that does not exist, which the library refuses.
  type(c_ptr) function handle_of(object)
    class(c_object), intent(in) :: object
    handle_of = object%handle
    if (is_stale(object)) handle_of = c_null_ptr
  end function

  !> The handle, for its destruction. All copies become stale.
  type(c_ptr) function given_up(object)
    class(c_object), intent(in) :: object
    given_up = handle_of(object)
    call forget_handle(object%number)
  end function

  !> Where the object's arrays are taken to lie.
  integer(c_int32_t) function device_of(object)
    class(c_object), intent(in) :: object
    device_of = object%device
  end function

  subroutine adopt(object, handle, device)
    class(c_object), intent(inout) :: object
    type(c_ptr), intent(in) :: handle
    integer(c_int32_t), intent(in), optional :: device
    object%handle = handle
    if (c_associated(handle)) object%number = number_handle()
    if (present(device)) object%device = device
  end subroutine

  function from_c_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

  pure function to_c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: to_c_text
    to_c_text = trim(text)//c_null_char
  end function

  !> As for allocate: without stat, a failure ends the program, and success leaves errmsg alone.
  subroutine report(status, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message
    if (present(stat)) stat = status
    if (status == 0) return
    message = from_c_text(c_error_text())
    if (status == c_shape_mismatch) message = message//' (shapes list the last Fortran dimension first)'
    if (index(message, ' is null') > 0) message = message//' (in Fortran: it was never created, or it or a copy of'// &
      ' it was destroyed)'
    if (index(message, 'null pointer') > 0) message = message//' (in Fortran this also stands for a pointer to a'// &
      ' component with an odd spacing; and in a field set, for a component of an array, a vector subscript, or'// &
      ' lower bounds that are all 0, for which the section x(:, :) will do)'
    call refuse(status, message, stat, errmsg)
  end subroutine

  subroutine refuse(status, message, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(errmsg)) errmsg = message
    if (.not. present(stat)) error stop 'tesseral: '//message
    stat = status
  end subroutine

  type(c_ptr) function stream_or_null(stream)
    type(c_ptr), intent(in), optional :: stream
    stream_or_null = c_null_ptr
    if (present(stream)) stream_or_null = stream
  end function

  integer(c_int) function integer_or(given, default)
    integer, intent(in), optional :: given
    integer(c_int), intent(in) :: default
    integer_or = default
    if (present(given)) integer_or = int(given, c_int)
  end function

  !> A copy of a list, or no entries if it has another rank. Lists are assumed-rank arguments because gfortran gives an
  !> assumed-shape one the wrong elements of a pointer to a component.
  function integers_of(list) result(values)
    integer, intent(in), target :: list(..)
    integer(c_int64_t), allocatable :: values(:)
    integer, pointer :: entries(:)
    allocate (values(0))
    select rank (list)
    rank (1)
      entries => list
      values = entries
    end select
  end function

  function doubles_of(list) result(values)
    real(c_double), intent(in), target :: list(..)
    real(c_double), allocatable :: values(:)
    real(c_double), pointer :: entries(:)
    allocate (values(0))
    select rank (list)
    rank (1)
      entries => list
      values = entries
    end select
  end function
end module
