// Tracers drift from rank 0 to rank 1, so the imbalance grows unless they are shared out again.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { TRACERS = 20000, STEPS = 60 };
static double position[TRACERS];

static void advect(int count) {
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 40; k++)
            position[i] += 0.01 * cos(position[i]);
}

static void exchange_edges(int peer) {
    MPI_Request requests[2];
    MPI_Irecv(&position[0], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&position[1], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int rebalance = argc > 1 && strcmp(argv[1], "rebalance") == 0;
    for (int step = 0; step < STEPS; step++) {
        int drifted = rebalance ? 0 : step * (TRACERS / 2) / STEPS;
        advect(TRACERS / 2 + (rank == 1 ? drifted : -drifted));
        exchange_edges(1 - rank);
    }
    printf("%g\n", position[0]);
    MPI_Finalize();
}
