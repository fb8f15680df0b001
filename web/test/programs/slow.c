/* Three ranks pass a block round a ring. Then one short message, on a communicator of its own,
 * lies unread for a second. */
#include <mpi.h>
#include <unistd.h>

enum { ROUNDS = 5, RANKS = 3 };

static char block[2048], other[2048];

int main(int argc, char **argv) {
    int rank;
    MPI_Comm aside;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &aside);
    for (int round = 0; round < ROUNDS; round++)
        MPI_Sendrecv(block, sizeof block, MPI_CHAR, (rank + 1) % RANKS, 1, other, sizeof other,
                     MPI_CHAR, (rank + RANKS - 1) % RANKS, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2)
        MPI_Send(block, 8, MPI_CHAR, 1, 9, aside); /* <b>forgotten</b> */
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        sleep(1);
        MPI_Recv(other, 8, MPI_CHAR, 2, 9, aside, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(aside);
    MPI_Finalize();
    return 0;
}
