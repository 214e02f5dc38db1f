!> Options, groups and meshes.
module tesseral_ranks
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use mpi_f08, only: mpi_comm
  use tesseral_c
  implicit none (type, external)
  private
  public :: tesseral_set, tesseral_create_group, tesseral_create_mesh, tesseral_create_submesh, tesseral_query, &
    tesseral_split, tesseral_barrier, tesseral_synchronize, tesseral_destroy, options_handle

  !> Values by key, which `tesseral_set` sets. The constructor that takes them refuses a key that it does not know.
  type, public, extends(c_object) :: tesseral_options
  end type
  !> A set of ranks that compute together, each on one device. Its options are the keys of `tesseral::GroupOptions`.
  type, public, extends(c_object) :: tesseral_group
  end type
  !> The ranks of a group, arranged along named axes.
  type, public, extends(c_object) :: tesseral_mesh
  end type

  !> `count` neighbouring points of one ring, from its point `first` on. Both count from 1.
  type, public :: tesseral_segment
    integer :: ring, first, count
  end type

  interface tesseral_set
    module procedure :: set_integers, set_segments, set_int64, set_logical, set_real32, set_real64, set_text
  end interface
  interface tesseral_create_group
    module procedure :: group_of_self, group_from_integer, group_from_f08, group_of_mesh, group_along_axis
  end interface
  interface tesseral_create_mesh
    module procedure :: mesh_of_two_axes, mesh_of_named_axes, mesh_of_listed_ranks
  end interface
  interface tesseral_query
    module procedure :: query_group, query_mesh
  end interface
  interface tesseral_destroy
    module procedure :: destroy_options, destroy_group, destroy_mesh
  end interface

contains

  type(c_ptr) function options_handle(options)
    type(tesseral_options), intent(in), optional :: options
    options_handle = c_null_ptr
    if (.not. present(options)) return
    options_handle = handle_of(options)
    if (is_stale(options)) options_handle = destroyed_options()
  end function

  !> Options come into being when their first key is set. If that fails, so does the setting.
  type(c_ptr) function opened(options)
    type(tesseral_options), intent(inout) :: options
    opened = handle_of(options)
    if (c_associated(opened)) return
    if (is_stale(options)) return
    if (c_options_create(opened) /= 0) opened = c_null_ptr
    call adopt(options, opened)
  end function

  !> Sets a key to one integer, or to a list of the entries that each part owns. A key's earlier value is replaced.
  subroutine set_integers(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    integer(int32), intent(in), target :: value(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: counts(:)
    select rank (value)
    rank (0)
      call set_int64(options, key, int(value, int64), stat, errmsg)
      return
    end select
    if (key == 'segments') then
      call refuse(c_invalid_argument, 'segments must be a list of type(tesseral_segment)', stat, errmsg)
      return
    end if
    counts = integers_of(value)
    call report(c_options_set_counts(opened(options), to_c_text(key), size(counts, kind=c_int), counts), stat, &
                errmsg)
  end subroutine

  !> Sets the key `segments` to this rank's points.
  subroutine set_segments(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    type(tesseral_segment), intent(in) :: value(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: numbers(:, :)
    integer :: i
    allocate (numbers(3, size(value)))
    do i = 1, size(value)
      numbers(:, i) = [value(i)%ring - 1, value(i)%first - 1, value(i)%count]
    end do
    call report(c_options_set_counts(opened(options), to_c_text(key), size(numbers, kind=c_int), numbers), &
                stat, errmsg)
  end subroutine

  !> Sets a key to a large integer, such as a limit in bytes.
  subroutine set_int64(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    integer(int64), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (key /= 'feature_dim') then
      call report(c_options_set_integer(opened(options), to_c_text(key), value), stat, errmsg)
    else if (value >= 1) then
      ! Fortran's first dimension is C's last.
      call report(c_options_set_integer(opened(options), to_c_text(key), -value), stat, errmsg)
    else
      call refuse(c_invalid_argument, 'feature_dim is a Fortran dimension, and must be at least 1', stat, errmsg)
    end if
  end subroutine

  !> Sets a switch.
  subroutine set_logical(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    logical, intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call set_int64(options, key, merge(1_int64, 0_int64, value), stat, errmsg)
  end subroutine

  !> Sets a key such as `radius` or `timeout` to a number.
  subroutine set_real32(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    real(real32), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_options_set_real(opened(options), to_c_text(key), real(value, c_double)), stat, errmsg)
  end subroutine

  !> The same, in double precision.
  subroutine set_real64(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    real(real64), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_options_set_real(opened(options), to_c_text(key), value), stat, errmsg)
  end subroutine

  !> Sets a key to a text, or to the name of a choice.
  subroutine set_text(options, key, value, stat, errmsg)
    type(tesseral_options), intent(inout) :: options
    character(*), intent(in) :: key
    character(*), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_options_set_text(opened(options), to_c_text(key), to_c_text(value)), stat, errmsg)
  end subroutine

  subroutine adopt_group(group, made)
    type(tesseral_group), intent(inout) :: group
    type(c_ptr), intent(in) :: made
    integer(c_int) :: rank, ranks
    integer(c_int32_t) :: device
    device = c_cpu
    if (c_associated(made)) call report(c_group_query(made, rank, ranks, device))
    call adopt(group, made, device)
  end subroutine

  !> A group of this process alone. It needs no MPI_Init.
  subroutine group_of_self(group, options, stat, errmsg)
    type(tesseral_group), intent(out) :: group
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_group_self(options_handle(options), made), stat, errmsg)
    call adopt_group(group, made)
  end subroutine

  !> A group of the ranks of an integer communicator, which is duplicated. Collective.
  subroutine group_from_integer(group, communicator, options, stat, errmsg)
    type(tesseral_group), intent(out) :: group
    integer, intent(in) :: communicator
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_group_from_fortran(int(communicator, c_int), options_handle(options), made), stat, errmsg)
    call adopt_group(group, made)
  end subroutine

  !> The same for a communicator of mpi_f08. Collective.
  subroutine group_from_f08(group, communicator, options, stat, errmsg)
    type(tesseral_group), intent(out) :: group
    type(mpi_comm), intent(in) :: communicator
    type(tesseral_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call group_from_integer(group, int(communicator%mpi_val), options, stat, errmsg)
  end subroutine

  !> All ranks of a mesh.
  subroutine group_of_mesh(group, mesh, stat, errmsg)
    type(tesseral_group), intent(out) :: group
    type(tesseral_mesh), intent(in) :: mesh
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_mesh_group(handle_of(mesh), group=made), stat, errmsg)
    call adopt(group, made, device_of(mesh))
  end subroutine

  !> The ranks that differ from this one only along `axis`.
  subroutine group_along_axis(group, mesh, axis, stat, errmsg)
    type(tesseral_group), intent(out) :: group
    type(tesseral_mesh), intent(in) :: mesh
    character(*), intent(in) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_mesh_group(handle_of(mesh), to_c_text(axis), made), stat, errmsg)
    call adopt(group, made, device_of(mesh))
  end subroutine

  !> One new group for each `color`, its ranks ordered by `key` and then by their rank in `group`. `color` is at least
  !> 0. Collective.
  subroutine tesseral_split(part, group, color, key, stat, errmsg)
    type(tesseral_group), intent(out) :: part
    type(tesseral_group), intent(in) :: group
    integer, intent(in) :: color
    integer, intent(in), optional :: key
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    call report(c_group_split(handle_of(group), int(color, c_int), integer_or(key, 0), made), stat, errmsg)
    call adopt(part, made, device_of(group))
  end subroutine

  !> Returns when every rank has called it. Collective.
  subroutine tesseral_barrier(group, stat, errmsg)
    type(tesseral_group), intent(in) :: group
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_group_barrier(handle_of(group)), stat, errmsg)
  end subroutine

  !> This process's rank, which counts from 0 as in MPI, and the number of ranks.
  subroutine query_group(group, rank, size, stat, errmsg)
    type(tesseral_group), intent(in) :: group
    integer, intent(out), optional :: rank, size
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: own, all
    integer(c_int32_t) :: device
    own = 0
    all = 0
    call report(c_group_query(handle_of(group), own, all, device), stat, errmsg)
    if (present(rank)) rank = own
    if (present(size)) size = all
  end subroutine

  !> Returns when this rank's work on the stream is done, and fails if any of it failed.
  subroutine tesseral_synchronize(group, stream, stat, errmsg)
    type(tesseral_group), intent(in) :: group
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_group_synchronize(handle_of(group), stream_or_null(stream)), stat, errmsg)
  end subroutine

  !> The h x w mesh of a transform, where w changes fastest with the rank. One size may be -1. If both are, the mesh is
  !> the one whose transforms send least between nodes. Collective.
  subroutine mesh_of_two_axes(mesh, group, h, w, stat, errmsg)
    type(tesseral_mesh), intent(out) :: mesh
    type(tesseral_group), intent(in) :: group
    integer, intent(in) :: h, w
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call mesh_of_named_axes(mesh, group, ['h', 'w'], [h, w], stat, errmsg)
  end subroutine

  !> From a model's own columns and rows: the ranks of `group` along this rank's axes h and w, in order. Collective.
  subroutine mesh_of_listed_ranks(mesh, group, h_ranks, w_ranks, stat, errmsg)
    type(tesseral_mesh), intent(out) :: mesh
    type(tesseral_group), intent(in) :: group
    integer, intent(in) :: h_ranks(:), w_ranks(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), target :: texts(2, 2)
    ! The spare entry gives an empty list an address.
    integer(c_int), target :: ranks(size(h_ranks) + size(w_ranks) + 1)
    type(c_ptr) :: names(2), made
    ranks = int([h_ranks, w_ranks, 0], c_int)
    call list_names(['h', 'w'], texts, names)
    call report(c_mesh_from_ranks(handle_of(group), 2, names, int([size(h_ranks), size(w_ranks)], c_int), &
                                         [c_loc(ranks(1)), c_loc(ranks(size(h_ranks) + 1))], made), stat, errmsg)
    call adopt(mesh, made, device_of(group))
  end subroutine

  !> Points `addresses` at null-terminated copies of the names, which live in `texts`.
  subroutine list_names(names, texts, addresses)
    character(*), intent(in) :: names(:)
    character(kind=c_char), intent(out), target :: texts(:, :)
    type(c_ptr), intent(out) :: addresses(:)
    integer :: i
    do i = 1, size(names)
      texts(:len_trim(names(i)) + 1, i) = transfer(to_c_text(names(i)), texts(:, i))
      addresses(i) = c_loc(texts(1, i))
    end do
  end subroutine

  !> A mesh of any axes, whose last changes fastest with the rank. One of the sizes may be -1. Collective.
  subroutine mesh_of_named_axes(mesh, group, names, sizes, stat, errmsg)
    type(tesseral_mesh), intent(out) :: mesh
    type(tesseral_group), intent(in) :: group
    character(*), intent(in) :: names(:)
    integer, intent(in), target :: sizes(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    character(kind=c_char), target :: texts(len(names) + 1, size(names))
    type(c_ptr) :: addresses(max(size(names), size(sizes)))
    integer(c_int) :: all_sizes(size(addresses))
    ! If one list is shorter, the library refuses its null name or its size of 0.
    addresses = c_null_ptr
    all_sizes = 0
    if (rank(sizes) == 1) all_sizes(:size(sizes)) = int(integers_of(sizes), c_int)
    call list_names(names, texts, addresses)
    call report(c_mesh_create(handle_of(group), size(addresses, kind=c_int), addresses, all_sizes, made), &
                stat, errmsg)
    call adopt(mesh, made, device_of(group))
  end subroutine

  !> The ranks that differ from this one only along some axes, as a mesh with those axes. Collective.
  subroutine tesseral_create_submesh(submesh, mesh, names, stat, errmsg)
    type(tesseral_mesh), intent(out) :: submesh
    type(tesseral_mesh), intent(in) :: mesh
    character(*), intent(in) :: names(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    character(kind=c_char), target :: texts(len(names) + 1, size(names))
    type(c_ptr) :: addresses(size(names))
    call list_names(names, texts, addresses)
    call report(c_mesh_submesh(handle_of(mesh), size(names, kind=c_int), addresses, made), stat, errmsg)
    call adopt(submesh, made, device_of(mesh))
  end subroutine

  !> This rank's position along `axis`, which counts from 0, and the ranks along it.
  subroutine query_mesh(mesh, axis, coordinate, size, stat, errmsg)
    type(tesseral_mesh), intent(in) :: mesh
    character(*), intent(in) :: axis
    integer, intent(out), optional :: coordinate, size
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: own, all
    own = 0
    all = 0
    call report(c_mesh_query(handle_of(mesh), to_c_text(axis), own, all), stat, errmsg)
    if (present(coordinate)) coordinate = own
    if (present(size)) size = all
  end subroutine

  !> Frees the options. What was made with them does not need them.
  subroutine destroy_options(options)
    type(tesseral_options), intent(inout) :: options
    call c_options_destroy(given_up(options))
    options = tesseral_options()
  end subroutine

  !> Frees the group's handle.
  subroutine destroy_group(group)
    type(tesseral_group), intent(inout) :: group
    call c_group_destroy(given_up(group))
    group = tesseral_group()
  end subroutine

  !> Frees the mesh's handle.
  subroutine destroy_mesh(mesh)
    type(tesseral_mesh), intent(inout) :: mesh
    call c_mesh_destroy(given_up(mesh))
    mesh = tesseral_mesh()
  end subroutine
end module
