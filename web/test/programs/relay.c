/* Rank 0 waits for rank 2, which waits for rank 1, which dawdles for 800 ms. */
#include <mpi.h>
#include <unistd.h>
#include <weftline.h>

int main(int argc, char **argv) {
    int rank, token = 0;
    uint32_t dawdle = WEFTLINE_REGION("dawdle");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        weftline_enter(dawdle);
        usleep(800000);
        weftline_leave(dawdle);
    } else {
        MPI_Recv(&token, 1, MPI_INT, (rank + 2) % 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank > 0)
        MPI_Send(&token, 1, MPI_INT, (rank + 1) % 3, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}
