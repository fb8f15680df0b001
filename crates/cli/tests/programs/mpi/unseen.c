/* Makes two communicators with the same members where Weftline does not see it, as extensions do,
 * and receives their messages in another order than they were sent in. */
#include <mpi.h>

int main(void) {
    int rank, value = 0;
    MPI_Comm twins[2];
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 2; i++) {
        MPIX_Stream_comm_create(MPI_COMM_WORLD, MPIX_STREAM_NULL, &twins[i]);
    }
    for (int i = 0; i < 2; i++) {
        rank == 0 ? MPI_Send(&value, 1, MPI_INT, 1, 0, twins[i])
                  : MPI_Recv(&value, 1, MPI_INT, 0, 0, twins[1 - i], MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
