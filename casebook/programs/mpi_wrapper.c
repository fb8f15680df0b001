// Two imbalances wait in one wrapper: a large one on rank 0, and a smaller one on rank 1.
// The argument says how many of them to mend, the larger first.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

double global_sum(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

double push_particles(int count, double field) {
    double current = 0;
    for (int i = 0; i < count; i++)
        current += sin(field + i * 1e-3);
    return current;
}

double solve_field(int cells, double current) {
    double field = 0;
    for (int i = 0; i < cells; i++)
        field += log(2 + fabs(current) + i);
    return field / 1e7;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int mended = argc > 1 ? atoi(argv[1]) : 0;
    int particles = mended >= 1 ? 1000000 : rank == 0 ? 1700000 : 300000;
    int cells = mended >= 2 ? 800000 : rank == 0 ? 400000 : 1200000;
    double field = 0;
    for (int step = 0; step < 30; step++) {
        double current = global_sum(push_particles(particles, field));
        field = global_sum(solve_field(cells, current));
    }
    printf("%g\n", field);
    MPI_Finalize();
}
