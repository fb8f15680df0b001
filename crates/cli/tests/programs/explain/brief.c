/* Rank 1 has three times the work of rank 0, in iterations that are shorter than the interrupt of
 * a sample. */
#include <mpi.h>

__attribute__((noinline)) static double solve(int count) {
    volatile double sum = 1;
    for (int i = 0; i < count; i++)
        sum = sum * 0.999 + 0.001;
    return sum;
}

int main(void) {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 60000; step++) {
        double own = solve(rank == 0 ? 500 : 1500), all;
        MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
