/* `ping_pong TRIPS`: prints the median, over batches, of an 8-byte round trip's nanoseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 11 };

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    int rank;
    double ball = 0, trip_ns[BATCHES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long trips = (argc > 1 ? atol(argv[1]) : BATCHES) / BATCHES;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (long i = 0; i < trips; i++) {
            if (rank == 0)
                MPI_Send(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1)
                MPI_Send(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
        trip_ns[batch] = (MPI_Wtime() - start) * 1e9 / (double)trips;
    }
    qsort(trip_ns, BATCHES, sizeof *trip_ns, by_value);
    if (rank == 0)
        printf("%f\n", trip_ns[BATCHES / 2]);
    return MPI_Finalize();
}
