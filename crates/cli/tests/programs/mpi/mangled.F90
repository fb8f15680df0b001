! Calls MPI by the names that the compiler's flags make, and by those of other compilers.
program mangled
  implicit none
  include 'mpif.h'
  interface
    subroutine upper_case(comm, error) bind(c, name="MPI_BARRIER")
      use iso_c_binding, only: c_int
      integer(c_int) :: comm, error
    end subroutine
  end interface
  integer :: error, comm

  call MPI_Init(error)
  comm = MPI_COMM_WORLD
  call MPI_Barrier(MPI_COMM_WORLD, error) ! by the flags
  call upper_case(comm, error) ! in upper case
  call MPI_Finalize(error)
end program
