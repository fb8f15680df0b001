/* Rank 0 sends 20 messages on one channel of each of two communicators. The k-th has k bytes. */
#include <mpi.h>

int main(int argc, char **argv) {
    char bytes[20] = {0};
    int rank;
    MPI_Comm halo;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &halo);
    MPI_Comm_set_name(halo, "halo");
    for (int size = 1; size <= 20; size++) {
        for (int turn = 0; turn < 2; turn++) {
            MPI_Comm comm = turn ? halo : MPI_COMM_WORLD;
            if (rank == 1) {
                MPI_Recv(bytes, 20, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
            } else if (size % 2) {
                MPI_Ssend(bytes, size, MPI_BYTE, 1, 0, comm);
            } else {
                MPI_Send(bytes, size, MPI_BYTE, 1, 0, comm); /* even */
            }
        }
    }
    return MPI_Finalize();
}
