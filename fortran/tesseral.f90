!> `use tesseral` gives all of these names. Fields are (lon, lat, level) and coefficients (m, l, level), and sections
!> are not copied. `wp` stands for real32 or real64, whichever the object was made with. T is a transform's truncation.
!>
!> Every call that can fail ends in optional `stat` and `errmsg`. Without `stat`, a failure stops the program. An array
!> that does not fit gives `tesseral_shape_mismatch`, `tesseral_dtype_mismatch` or `tesseral_overlap`.
!>
!> Only the calls that say so are collective: all ranks make them, in the same order, and fail together.
!> `stream` is an optional cudaStream_t, as a type(c_ptr).
!>
!> Assignment copies a handle, and not its object. Once either copy is destroyed, a call on the other is an error.
module tesseral
  use tesseral_c, only: c_version, from_c_text
  use tesseral_calls_real32
  use tesseral_calls_real64
  use tesseral_objects
  use tesseral_operators_complex_real32
  use tesseral_operators_complex_real64
  use tesseral_operators_real_real32
  use tesseral_operators_real_real64
  use tesseral_ranks
  use tesseral_sets_complex_real32
  use tesseral_sets_complex_real64
  use tesseral_sets_real_real32
  use tesseral_sets_real_real64
  use tesseral_steps
  implicit none (type, external)
  private :: c_version, field_set_of, from_c_text, options_handle

  !> The values of `stat`. `tesseral::Status` says what each means.
  integer, parameter :: tesseral_ok = 0, tesseral_invalid_argument = 1, tesseral_shape_mismatch = 2, &
    tesseral_dtype_mismatch = 3, tesseral_device_mismatch = 4, tesseral_overlap = 5, tesseral_limit_exceeded = 6, &
    tesseral_ranks_disagree = 7, tesseral_out_of_memory = 8, tesseral_timeout = 9, tesseral_communication = 10, &
    tesseral_unavailable = 11, tesseral_device_failure = 12, tesseral_file = 13, tesseral_internal = 14

  !> The values of `init`. `tesseral::Init` describes the distributions.
  integer, parameter :: tesseral_zeros = 0, tesseral_kaiming_uniform = 1, tesseral_xavier_normal = 2

  !> The values of `order`: a whole weight is (inputs, outputs), like a shard, or its transpose.
  integer, parameter :: tesseral_inputs_first = 0, tesseral_outputs_first = 1

contains

  !> The library's version, as "major.minor.patch".
  function tesseral_version() result(version)
    character(:), allocatable :: version
    version = from_c_text(c_version())
  end function
end module
