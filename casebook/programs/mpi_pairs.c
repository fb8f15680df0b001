// The energy of all pairs of particles. In blocks of rows, the first rank gets most of the pairs.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define N 5000
static double x[N];

double pair_energy(int first, int last, int stride) {
    double energy = 0;
    for (int i = first; i < last; i += stride)
        for (int j = i + 1; j < N; j++)
            energy += 1 / sqrt((x[i] - x[j]) * (x[i] - x[j]) + 0.01);
    return energy;
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int cyclic = argc > 1 && strcmp(argv[1], "cyclic") == 0;
    double total = 0;
    for (int step = 0; step < 24; step++) {
        for (int i = 0; i < N; i++)
            x[i] = sin(i + step);
        double mine = cyclic ? pair_energy(rank, N, size)
                             : pair_energy(rank * N / size, (rank + 1) * N / size, 1);
        MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%g\n", total);
    MPI_Finalize();
}
