! Nearly all of the time waits for two arrays, which a parallel loop walks across their columns.
module across
  implicit none
contains
  subroutine flip(from, to)
    real, intent(in) :: from(:, :)
    real, intent(out) :: to(:, :)
    integer :: i, j
    !$omp parallel do private(j)
    do i = 1, size(from, 1)
      do j = 1, size(from, 2)
        to(i, j) = from(i, j) + from(j, i)
      end do
    end do
  end subroutine
end module

program transposing
  use across
  implicit none
  real, allocatable :: first(:, :), second(:, :)
  integer :: turn
  allocate (first(2048, 2048), second(2048, 2048), source=1.0)
  do turn = 1, 10
    call flip(first, second)
  end do
  if (second(5, 5) /= 2) stop 1
end program
