"""Sends buffers and pickled objects from rank 0 to rank 1, and prints the bytes of each."""

from mpi4py import MPI

comm = MPI.COMM_WORLD.Dup()
greeting = {"numbers": list(range(50))}
if comm.rank == 0:
    for size in (10, 20, 30):
        comm.Send(bytearray(size), dest=1, tag=1)
    comm.Isend(bytearray(40), dest=1, tag=2).Wait()
    comm.send(greeting, dest=1, tag=3)
    print(10, 20, 30, 40, len(MPI.pickle.dumps(greeting)))
else:
    for _ in range(3):
        comm.Recv(bytearray(100), source=MPI.ANY_SOURCE, tag=1)
    MPI.Request.Waitall([comm.Irecv(bytearray(100), source=0, tag=2)])
    assert comm.recv(source=0, tag=3) == greeting

# mpi4py looks for the large-count form of this, and does without where the library lacks it.
gathered = bytearray(3)
comm.Allgatherv(bytes([7] * (comm.rank + 1)), [gathered, [1, 2]])
assert gathered == bytes([7, 7, 7])
