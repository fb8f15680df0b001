program fortran
  use omp_lib
  implicit none
  integer :: i, total, cells(100)
  integer(omp_nest_lock_kind) :: lock
  total = 0
  call omp_set_num_threads(2)
  call omp_init_nest_lock(lock)
  !$omp parallel
  !$omp do schedule(dynamic)
  do i = 1, 100
    cells(i) = i
  end do
  !$omp single
  do i = 1, 10
    !$omp task depend(inout: total) firstprivate(i)
    call omp_set_nest_lock(lock)
    total = total + sum(cells(10 * i - 9:10 * i))
    call omp_unset_nest_lock(lock)
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
  print '(i0)', total
end program
