/* Ranks 0, 1 and 2 wait for each other, and 3 for all of them. */
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, words[2] = {0};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(words, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(words, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, statuses); /* stuck */
    } else if (rank == 1) {
        MPI_Irecv(&words[0], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&words[1], 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    } else if (rank == 2) {
        MPI_Ssend(words, 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
