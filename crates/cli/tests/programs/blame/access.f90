! The phases of access.c, on a module's array, an allocatable component and a derived type.
module data
  use iso_fortran_env, only: int64, real64
  implicit none
  integer(int64), parameter :: words = 2**23, nodes = words/16
  type particle
    integer(int64) :: position(8), mass(8)
  end type
  type model
    integer :: steps
    integer(int64), allocatable :: stream(:)
    type(particle), allocatable :: particles(:)
  end type
  integer(int64), allocatable :: table(:)
  integer(int64) :: seed = 1
contains
  pure integer(int64) function next(x)
    integer(int64), intent(in) :: x
    next = iand(x, 2_int64**31 - 1)*1103515245 + 12345
  end function

  subroutine lap(name)
    character(*), intent(in) :: name
    real(real64), save :: last = 0
    real(real64) :: now
    call cpu_time(now)
    print '(a, 1x, i0)', name, int((now - last)*1e9, int64)
    last = now
  end subroutine

  subroutine gather(count)
    integer, intent(in) :: count
    integer(int64) :: x
    integer :: i
    x = seed
    do i = 1, count
      x = next(x) + i + table(1 + iand(ishft(x, -8), words - 1))
    end do
    seed = x
  end subroutine

  subroutine scan_all(values)
    integer(int64), intent(in) :: values(words)
    integer(int64) :: i, total
    total = seed
    do i = 1, words, 8
      total = total + values(i)
    end do
    seed = total
  end subroutine

  subroutine chase(list, count)
    integer(int64), intent(in) :: list(16, nodes)
    integer, intent(in) :: count
    integer(int64) :: at
    integer :: i
    at = 1
    do i = 1, count
      at = list(1, at)
    end do
    seed = seed + at
  end subroutine

  subroutine move(given, count)
    type(model), intent(in) :: given
    integer, intent(in) :: count
    integer(int64) :: x
    integer :: i
    x = seed
    do i = 1, count
      x = next(x) + i + given%particles(1 + iand(ishft(x, -8), nodes - 1))%position(1)
    end do
    seed = x
  end subroutine

  subroutine weigh(given, count)
    type(model), intent(in) :: given
    integer, intent(in) :: count
    integer(int64) :: x
    integer :: i
    x = seed
    do i = 1, count
      x = next(x) + i + given%particles(1 + iand(ishft(x, -8), nodes - 1))%mass(1)
    end do
    seed = x
  end subroutine
end module

program access
  use data
  implicit none
  type(model) :: world
  integer(int64), allocatable :: list(:, :)
  integer(int64) :: i
  allocate (table(words), world%stream(words), world%particles(nodes), list(16, nodes))
  do i = 1, words
    table(i) = i
    world%stream(i) = i
  end do
  do i = 1, nodes
    list(1, i) = 1 + iand(next(i), nodes - 1)
    world%particles(i)%position(1) = i
    world%particles(i)%mass(1) = i
  end do
  call lap('start')
  call gather(1500000)
  call lap('gather')
  do i = 1, 40
    call scan_all(world%stream)
  end do
  call lap('scan')
  call chase(list, 1000000)
  call lap('chase')
  call move(world, 1500000)
  call lap('move')
  call weigh(world, 500000)
  call lap('weigh')
  if (seed == 0) stop 1
end program
