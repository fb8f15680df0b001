/* Three ranks that are late in turn: 0 with a message, 2 at a reduction, 1 with a broadcast,
 * and 0 again with a put. */
#include <mpi.h>
#include <unistd.h>

static double values[1000], sums[16];

static void be_late(int rank, int who) {
    if (rank == who)
        usleep(500000);
}

static void exchange(int rank) {
    /* The sender's delay starts only once the receiver is about to wait. */
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(values, 1000, MPI_DOUBLE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        be_late(rank, 0);
        MPI_Send(values, 250, MPI_DOUBLE, 1, 42, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv) {
    int rank;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    MPI_Barrier(MPI_COMM_WORLD);

    be_late(rank, 2);
    MPI_Allreduce(values, sums, 16, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    be_late(rank, 1);
    MPI_Bcast(values, 100, MPI_DOUBLE, 1, MPI_COMM_WORLD);

    MPI_Win_create(sums, sizeof sums, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    be_late(rank, 0);
    if (rank == 0)
        MPI_Put(values, 3, MPI_DOUBLE, 2, 0, 3, MPI_DOUBLE, window);
    be_late(rank, 0);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
