"""Ranks with unequal work pass a block round a ring.

weftline run -o ring.weft -- mpiexec -n 4 python ring.py
"""

import weftline
from mpi4py import MPI

STEPS = 10
BLOCK_BYTES = 4096


@weftline.span
def compute(size: int) -> float:
    return sum(number**0.5 for number in range(size))


def main() -> None:
    comm = MPI.COMM_WORLD
    right, left = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
    block, halo = bytearray(BLOCK_BYTES), bytearray(BLOCK_BYTES)
    for step in range(STEPS):
        with weftline.span("step", number=step):
            result = compute(50_000 * (comm.rank + 1))
            comm.Sendrecv(block, dest=right, recvbuf=halo, source=left)
            comm.Barrier()
        weftline.counter("residual", result / 2**step)


if __name__ == "__main__":
    main()
