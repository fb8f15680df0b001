! Two ranks swap their edges one number at a time. With an argument, they swap them whole.
module plate
  use mpi
  implicit none
  integer, parameter :: n = 4000
contains
  subroutine swap_edges(mine, theirs, peer, piece)
    real(8), intent(in) :: mine(n)
    real(8), intent(out) :: theirs(n)
    integer, intent(in) :: peer, piece
    integer :: i, error
    do i = 1, n, piece
      call MPI_Sendrecv(mine(i), piece, MPI_DOUBLE_PRECISION, peer, 0, theirs(i), piece, &
                        MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end do
  end subroutine

  subroutine bend(mine, theirs)
    real(8), intent(inout) :: mine(n)
    real(8), intent(in) :: theirs(n)
    integer :: pass
    do pass = 1, 80
      mine = cos(mine + 0.1d0*theirs)
    end do
  end subroutine
end module

program small
  use plate
  implicit none
  real(8) :: mine(n), theirs(n)
  integer :: rank, error, step, piece
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  piece = merge(n, 1, command_argument_count() > 0)
  mine = rank
  do step = 1, 130
    call swap_edges(mine, theirs, 1 - rank, piece)
    call bend(mine, theirs)
  end do
  print *, sum(mine)
  call MPI_Finalize(error)
end program
