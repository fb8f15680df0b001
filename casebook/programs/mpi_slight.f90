! Two ranks share 400 columns. The argument is rank 0's share, and 230 is 15% above the mean.
module grid
  implicit none
contains
  subroutine relax(u, residual)
    real(8), intent(inout) :: u(:, :)
    real(8), intent(out) :: residual
    integer :: i, j
    do j = 1, size(u, 2)
      do i = 2, size(u, 1) - 1
        u(i, j) = (u(i - 1, j) + u(i + 1, j) + 1) / (2 + u(i, j))
      end do
    end do
    residual = sum(u(2, :))
  end subroutine
end module

program slight
  use mpi
  use grid
  implicit none
  real(8), allocatable :: u(:, :)
  real(8) :: residual, total
  integer :: rank, columns, step, ierr
  character(16) :: argument
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call get_command_argument(1, argument)
  read (argument, *) columns
  if (rank == 1) columns = 400 - columns
  allocate (u(4000, columns), source=1d0)
  do step = 1, 130
    call relax(u, residual)
    call MPI_Allreduce(residual, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  print *, total
  call MPI_Finalize(ierr)
end program
