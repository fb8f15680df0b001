/* Two ranks. Rank 0 does 4 units for `halo` and 2 for `state.inner`, and rank 1 does 1 and 1. */
#include <mpi.h>

#include "slow.h"

struct State {
    double inner[100];
    double sums[3];
};

__attribute__((noinline)) static void give(const double *buffer, int count) {
    MPI_Send(buffer, count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int rank;
    double halo[10] = {0}, inbox[100], totals[3];
    struct State state = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    state.inner[rank] = slow(1, rank == 0 ? 2 : 1);
    MPI_Barrier(MPI_COMM_WORLD);
    halo[rank] = slow(2, rank == 0 ? 4 : 1);
    for (int round = 0; round < 5; round++) {
        if (rank == 0) {
            give(halo, 10);
            give(state.inner, 100);
        } else {
            MPI_Recv(inbox, 10, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Recv(inbox, 100, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Allreduce(state.sums, totals, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
