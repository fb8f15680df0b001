! 1 unit for `light`, and 3 for `heavy`.
module work
  implicit none
contains
  subroutine fill(values, units)
    real(8), intent(inout) :: values(1000)
    integer, intent(in) :: units
    real(8) :: start, now
    integer :: at, round
    call cpu_time(start)
    now = start
    do while (now - start < 0.2d0 * units)
      do round = 1, 100
        do at = 2, 1000
          values(at) = values(at - 1) * 0.5d0 + 1
        end do
      end do
      call cpu_time(now)
    end do
  end subroutine
end module

program arrays
  use work
  implicit none
  real(8) :: light(1000)
  real(8), allocatable :: heavy(:)
  allocate(heavy(1000))
  light = 0
  heavy = 0
  call fill(light, 1)
  call fill(heavy, 3)
  print *, light(9) + heavy(9)
end program
