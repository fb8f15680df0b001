/* Ten times over, each rank runs eight OpenMP tasks and passes their sum round a ring. */
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, size, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int turn = 0; turn < 10; turn++) {
        double sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
        for (int task = 0; task < 8; task++) {
#pragma omp task shared(sum)
            {
                double part = 0;
                for (int step = 1; step < 300000 * (rank + 1); step++) {
                    part += 1.0 / step;
                }
#pragma omp atomic
                sum += part;
            }
        }
        MPI_Sendrecv_replace(&sum, 1, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
