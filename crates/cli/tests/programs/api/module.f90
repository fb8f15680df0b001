program features
  use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
  use weftline
  implicit none
  character(len=20) :: padded = 'solve'
  integer :: solve, mark, i

  call weftline_thread_name('fortran main')
  solve = weftline_region(padded, 'module.f90', 9)
  mark = weftline_region('mark', 'module.f90', 10)
  call weftline_colour(solve, 255)
  call weftline_waits(solve)
  do i = 1, 4
    if (i == 4) call weftline_pause()
    call weftline_enter(solve)
    call weftline_arg_int(weftline_key('i'), int(i, c_int64_t))
    call weftline_arg_double(weftline_key('half'), i*0.5_c_double)
    call weftline_arg_string(weftline_key('method'), 'jacobi')
    call weftline_leave(solve)
  end do
  call weftline_resume()
  call weftline_instant(mark)
  call weftline_count(weftline_counter('residual', 'J'), 2.5_c_double)
  call weftline_link_from(mark, 1_c_int64_t, 64_c_int64_t)
  call weftline_link_to(mark, 1_c_int64_t)
  if (weftline_is_recording() /= 1) error stop
end program features
