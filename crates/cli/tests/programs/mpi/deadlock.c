/* Ranks 0, 1 and 2 wait for each other, and 3 for all of them. */
#include <mpi.h>

/* What rank 1 says of so many requests does not fit a small chunk. */
enum { REQUESTS = 200 };

int main(int argc, char **argv) {
    int rank, words[REQUESTS] = {0};
    MPI_Request requests[REQUESTS];
    MPI_Status statuses[REQUESTS];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(words, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(words, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, statuses); /* stuck */
    } else if (rank == 1) {
        MPI_Irecv(&words[0], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&words[1], 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[1]);
        for (int i = 2; i < REQUESTS; i++)
            MPI_Irecv(&words[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(REQUESTS, requests, statuses);
    } else if (rank == 2) {
        MPI_Ssend(words, 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
