! What the stand-in needs of fiat, ECMWF's library of message passing. fiat_calls.hpp describes each call.

subroutine tesseral_fiat_world(communicator, ranks) bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
  use mpl_data_module, only: mpl_comm_oml, mpl_numproc
  use oml_mod, only: oml_my_thread
  implicit none
  integer(c_int), intent(out) :: communicator, ranks
  communicator = 0
  ranks = max(0, mpl_numproc)
  if (ranks > 0) communicator = mpl_comm_oml(oml_my_thread())
end subroutine

subroutine tesseral_fiat_create_groups(wave_sets, level_sets) bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
  use mpl_module, only: mpl_groups_create
  implicit none
  integer(c_int), value :: wave_sets, level_sets
  call mpl_groups_create(wave_sets, level_sets)
end subroutine

subroutine tesseral_fiat_abort(letters, length) bind(c)
  use, intrinsic :: iso_c_binding, only: c_char, c_int
  implicit none
  integer(c_int), value :: length
  character(kind=c_char), intent(in) :: letters(length)
  external :: abor1
  call abor1(transfer(letters, repeat(' ', length)))
end subroutine

subroutine tesseral_fiat_start(rank, ranks) bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
  use mpl_module, only: mpl_init, mpl_myrank, mpl_nproc
  implicit none
  integer(c_int), intent(out) :: rank, ranks
  call mpl_init(koutput=0, ldinfo=.false.)
  rank = mpl_myrank()
  ranks = mpl_nproc()
end subroutine

subroutine tesseral_fiat_end() bind(c)
  use mpl_module, only: mpl_end
  implicit none
  call mpl_end(ldmeminfo=.false.)
end subroutine
