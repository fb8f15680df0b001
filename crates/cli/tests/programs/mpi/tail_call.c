/* Built with optimisation, the callback's call of MPI is a jump. Rank 0 sends 1 byte, then 2. */
#include <mpi.h>

static char bytes[2];

static int deleted(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Send(bytes, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
}

int main(void) {
    int rank, key;
    MPI_Comm own;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, deleted, &key, 0);
        MPI_Comm_set_attr(own, key, 0);
        MPI_Comm_free(&own);
        MPI_Send(bytes, 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; i < 2 * rank; i++) {
        MPI_Recv(bytes, 2, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
