// Rank 1 has three times the others' work, unless an argument is given.
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, ranks = 0, one = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        // Sleep stands for work, so that four ranks fit on any machine.
        usleep(argc > 1 ? 30000 : rank == 1 ? 60000 : 20000);
        MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
