/* Two ranks exchange large messages, in turn by a blocking send and by MPI_Waitall. In each of ten
 * steps, rank 0 takes 80 ms and rank 1 takes 20. */
#include <mpi.h>
#include <unistd.h>

enum { SIZE = 1 << 17 };
static char in[SIZE], out[SIZE];

__attribute__((noinline)) static void force(int rank) { usleep(rank == 0 ? 80000 : 20000); }

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status statuses[2];
        force(rank);
        MPI_Irecv(in, SIZE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
        if (step % 2)
            MPI_Send(out, SIZE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Isend(out, SIZE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Finalize();
}
