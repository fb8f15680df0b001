! One of a step's two loops runs on one thread, unless the argument is `parallel`.
module gas
  implicit none
  integer, parameter :: n = 400000
  real(8) :: density(n) = 1.5d0, pressure(n) = 1
contains
  subroutine transport()
    integer :: i
    !$omp parallel do
    do i = 1, n
      density(i) = 1.5d0 + 0.1d0 * sin(pressure(i)) * exp(-density(i))
    end do
  end subroutine

  subroutine equation_of_state(first, last)
    integer, intent(in) :: first, last
    pressure(first:last) = density(first:last)**1.4d0 + log(density(first:last))
  end subroutine
end module

program flow
  use gas
  implicit none
  integer :: step, i
  character(16) :: mode
  call get_command_argument(1, mode)
  do step = 1, 70
    call transport()
    if (mode == 'parallel') then
      !$omp parallel do
      do i = 1, n, 1000
        call equation_of_state(i, i + 999)
      end do
    else
      call equation_of_state(1, n)
    end if
  end do
  print *, sum(pressure)
end program
