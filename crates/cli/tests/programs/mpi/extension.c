/* Open MPI 4 has the persistent collectives only as extensions. */
#include <mpi.h>

#include <mpi-ext.h>

int main(void) {
    int value = 1, sum = 0;
    MPI_Request request;
    MPI_Init(0, 0);
    MPIX_Allreduce_init(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    MPI_Finalize();
    return sum != 2;
}
