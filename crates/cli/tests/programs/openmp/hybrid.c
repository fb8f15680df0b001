/* Each rank spawns one more task than the one before, and all add up what they ran. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int provided, rank, done = 0, total = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        for (int i = 0; i < 4 + rank; i++) {
#pragma omp task shared(done)
            __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
        }
#pragma omp taskwait
        MPI_Allreduce(&done, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%d\n", total);
    MPI_Finalize();
    return 0;
}
