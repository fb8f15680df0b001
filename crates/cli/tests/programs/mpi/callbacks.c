/* A program that communicates from within MPI_Finalize, as libraries do to clean up. */
#include "expect.h"

static int farewell(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    rank == 0 ? SEND(2, 1, 0) : RECV(2, 0, 0);
    BARRIER();
    return MPI_SUCCESS;
}

int main(void) {
    int key;
    START();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, farewell, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    rank == 0 ? SEND(1, 1, 0) : RECV(1, 0, 0);
    return FINISH();
}
