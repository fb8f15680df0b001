! Rank 0 alone computes a spectrum after each step. With `shared`, all ranks take some modes.
program root
  use mpi
  implicit none
  integer, parameter :: n = 20000, modes = 64
  real(8) :: u(n), power(modes), total(modes)
  integer :: rank, ranks, step, ierr
  character(16) :: mode
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call get_command_argument(1, mode)
  u = 1
  do step = 1, 30
    call advance(u, n)
    call MPI_Bcast(u, n, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierr)
    power = 0
    if (mode == 'shared') then
      call spectrum(u, n, power, modes, rank + 1, ranks)
    else if (rank == 0) then
      call spectrum(u, n, power, modes, 1, 1)
    end if
    call MPI_Allreduce(power, total, modes, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  print *, sum(total)
  call MPI_Finalize(ierr)
end program

subroutine advance(u, n)
  implicit none
  integer :: n, i, sweep
  real(8) :: u(n)
  do sweep = 1, 60
    do i = 2, n
      u(i) = (u(i - 1) + 2) / (u(i) + 1)
    end do
  end do
end subroutine

subroutine spectrum(u, n, power, modes, first, stride)
  implicit none
  integer :: n, modes, first, stride, i, k
  real(8) :: u(n), power(modes)
  do k = first, modes, stride
    do i = 1, n
      power(k) = power(k) + u(i) * cos(6.283d0 * k * i / n)
    end do
  end do
end subroutine
