!> Tesseral for Fortran. Fields are (lon, lat, level) and coefficients (m, l, level), and sections are not copied.
!> Every call that can fail ends in optional `stat` and `errmsg`. Without `stat`, a failure stops the program.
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

  !> The values of `stat`.
  integer, parameter :: tesseral_ok = 0, tesseral_invalid_argument = 1, tesseral_shape_mismatch = 2, &
    tesseral_dtype_mismatch = 3, tesseral_device_mismatch = 4, tesseral_overlap = 5, tesseral_limit_exceeded = 6, &
    tesseral_ranks_disagree = 7, tesseral_out_of_memory = 8, tesseral_timeout = 9, tesseral_communication = 10, &
    tesseral_unavailable = 11, tesseral_device_failure = 12, tesseral_file = 13, tesseral_internal = 14

  !> The values of `init`.
  integer, parameter :: tesseral_zeros = 0, tesseral_kaiming_uniform = 1, tesseral_xavier_normal = 2

  !> The values of `order`: a whole weight is (inputs, outputs), like a shard, or its transpose.
  integer, parameter :: tesseral_inputs_first = 0, tesseral_outputs_first = 1

contains

  function tesseral_version() result(version)
    character(:), allocatable :: version
    version = from_c_text(c_version())
  end function
end module
