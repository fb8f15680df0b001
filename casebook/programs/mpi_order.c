// Rank 0 sends its boundary after its own update, though it is ready before. So the ranks take
// turns. With `early`, it sends first.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

double update_interior(double boundary) {
    double sum = 0;
    for (int i = 0; i < 1200000; i++)
        sum += sin(boundary + i * 1e-3);
    return sum;
}

double time_step(int rank, int early, double boundary) {
    if (rank == 1)
        MPI_Recv(&boundary, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0 && early)
        MPI_Send(&boundary, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    double sum = update_interior(boundary);
    if (rank == 0 && !early)
        MPI_Send(&boundary, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / 1e4;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int early = argc > 1 && strcmp(argv[1], "early") == 0;
    double boundary = 0;
    for (int step = 0; step < 30; step++)
        boundary = time_step(rank, early, boundary);
    printf("%g\n", boundary);
    MPI_Finalize();
}
