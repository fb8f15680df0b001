/* The second thread of rank 1 holds up its own team, and so the other ranks and their teams. */
#include <mpi.h>
#include <omp.h>

#define CREW 6
#include "planted.h"

int main(int argc, char **argv) {
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    choose(argv);
    for (int round = 0; round < ROUNDS && is("hybrid"); round++) {
#pragma omp parallel num_threads(2)
        WORK("hybrid", load(rank == 1 && omp_get_thread_num() == 1));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
