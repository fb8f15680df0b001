// A balanced solver. It suffers when each rank starts as many threads as the machine has cores.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

double smooth(double shift) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 200000; i++)
        sum += sin(shift + i * 1e-4);
    return sum;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    double norm = 0;
    for (int step = 0; step < 120; step++) {
        norm = smooth(norm / 1e6);
        MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%g\n", norm);
    MPI_Finalize();
}
