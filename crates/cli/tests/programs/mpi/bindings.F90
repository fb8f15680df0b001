! One program for the three Fortran bindings: define MPIF_H, USE_MPI or USE_MPI_F08.
! It states the same facts as expect.h does. Each call is on the line of its fact.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#define CALLED(name) call called(name, __LINE__)

program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  ! Where all arguments are plain variables, gfortran gives a generic call the wrong line.
  integer :: error(1)
  integer :: rank, other, facts, latest, which, i
  integer, asynchronous :: out(100), in(100), more(100)
  integer(MPI_ADDRESS_KIND) :: length, place
  character(16) :: path
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Win) :: win

  call MPI_Init(error(1)); latest = __LINE__
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error(1))
  write (path, '(a, i0, a)') 'expected.', rank, '.0'
  open (newunit=facts, file=path)
  call called('MPI_Init', (latest))
  other = 1 - rank
  out = rank + 1

  ! In this communicator the other process has the number that this one has in the world.
  CALLED('MPI_Comm_split'); call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm, error(1))
  call met('MPI_Comm_split', -1, 0, 0)
  do i = 1, 3
    if (rank == 0) then
      CALLED('MPI_Send'); call MPI_Send(out, i, MPI_INTEGER, rank, 1, comm, error(1))
      call message('send', 1, 4*i)
    else
      CALLED('MPI_Recv'); call MPI_Recv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE, error(1))
      call message('receive', 1, 4*i)
    end if
  end do

  CALLED('MPI_Irecv'); call MPI_Irecv(in, 100, MPI_INTEGER, rank, MPI_ANY_TAG, comm, requests(1), error(1))
  CALLED('MPI_Isend'); call MPI_Isend(out, 5 + rank, MPI_INTEGER, rank, 2, comm, requests(2), error(1))
  call message('send', 2, 20 + 4*rank)
  CALLED('MPI_Waitall'); call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error(1))
  call message('receive', 2, 20 + 4*other)
  if (in(5) /= other + 1) error stop 'wrong data'
  CALLED('MPI_Waitall'); call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error(1))

  CALLED('MPI_Recv_init'); call MPI_Recv_init(in, 100, MPI_INTEGER, rank, 3, comm, requests(2), error(1))
  CALLED('MPI_Start'); call MPI_Start(requests(2), error(1))
  CALLED('MPI_Ssend'); call MPI_Ssend(out, 7, MPI_INTEGER, rank, 3, comm, error(1))
  call message('send', 3, 28)
  CALLED('MPI_Waitany'); call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, error(1))
  call message('receive', 3, 28)
  CALLED('MPI_Request_free'); call MPI_Request_free(requests(2), error(1))

  CALLED('MPI_Sendrecv'); call MPI_Sendrecv(out, 8, MPI_INTEGER, rank, 4, in, 9, MPI_INTEGER, rank, 4, comm, MPI_STATUS_IGNORE, error(1))
  call message('send', 4, 32)
  call message('receive', 4, 32)

  CALLED('MPI_Allgather'); call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_INTEGER, comm, error(1))
  call met('MPI_Allgather', -1, 12, 24)
  CALLED('MPI_Ibcast'); call MPI_Ibcast(in, 2, MPI_INTEGER, 0, comm, requests(1), error(1))
  CALLED('MPI_Wait'); call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error(1))
  call met('MPI_Ibcast', 1, 8*rank, 8*other)

  length = 400
  place = 0
  CALLED('MPI_Win_create'); call MPI_Win_create(more, length, 4, MPI_INFO_NULL, comm, win, error(1))
  call met('MPI_Win_create', -1, 0, 0)
  CALLED('MPI_Win_lock_all'); call MPI_Win_lock_all(0, win, error(1))
  CALLED('MPI_Rget_accumulate'); call MPI_Rget_accumulate(out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, rank, place, 2, MPI_INTEGER, MPI_REPLACE, win, requests(1), error(1))
  if (error(1) /= MPI_SUCCESS) error stop 'the longest list of arguments was cut'
  write (facts, '(a, i0, a)') 'put MPI_Rget_accumulate ', other, ' 8', 'get MPI_Rget_accumulate ', other, ' 8'
  CALLED('MPI_Wait'); call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error(1))
  CALLED('MPI_Win_unlock_all'); call MPI_Win_unlock_all(win, error(1))
  CALLED('MPI_Win_free'); call MPI_Win_free(win, error(1))
  call met('MPI_Win_free', -1, 0, 0)

  CALLED('MPI_File_open'); call MPI_File_open(comm, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error(1))
  call met('MPI_File_open', -1, 0, 0)
  CALLED('MPI_File_write_all'); call MPI_File_write_all(file, out, 6, MPI_INTEGER, MPI_STATUS_IGNORE, error(1))
  call met('MPI_File_write_all', -1, 24, 0)
  CALLED('MPI_File_close'); call MPI_File_close(file, error(1))
  call met('MPI_File_close', -1, 0, 0)
  CALLED('MPI_Finalize'); call MPI_Finalize(error(1))

contains

  subroutine called(name, line)
    character(*), intent(in) :: name
    integer, intent(in) :: line
    latest = line
    write (facts, '(3a, i0)') 'call ', name, ' ', line
  end subroutine

  subroutine message(kind, tag, bytes)
    character(*), intent(in) :: kind
    integer, intent(in) :: tag, bytes
    write (facts, '(a, 4(1x, i0))') kind, other, tag, bytes, latest
  end subroutine

  subroutine met(name, root, sent, received)
    character(*), intent(in) :: name
    integer, intent(in) :: root, sent, received
    write (facts, '(2a, 4(1x, i0))') 'meet ', name, 3, root, sent, received
  end subroutine
end program
