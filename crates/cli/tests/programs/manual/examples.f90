! The manual's example in Fortran.
program example
  use weftline
  integer :: solve
  solve = weftline_region('solve', 'app.f90', 12)
  call weftline_enter(solve)
  call weftline_leave(solve)
end program
