! The one module of ecTrans's that programs outside it use.
module abort_trans_mod
  implicit none
contains
  subroutine abort_trans(cdtext)
    character(*), intent(in) :: cdtext
    external :: abor1
    call abor1('ABORT_TRANS: '//cdtext)
  end subroutine
end module
