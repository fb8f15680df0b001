/* Calls that fail on a communicator that returns errors, while those on the world stay fatal. */
#include "expect.h"

#define FAILS(...) check_at(TRY(__VA_ARGS__) != MPI_SUCCESS, "it fails", __LINE__)

static void refused(MPI_Comm comm) {
    MPI_Request request;
    int other = 1 - rank;
    FAILS(Send, zeroes(), 1, MPI_INT, size, 1, comm);
    FAILS(Send, zeroes(), 1, MPI_INT, other, -5, comm);
    FAILS(Send, zeroes(), -1, MPI_INT, other, 1, comm);
    FAILS(Send, zeroes(), 1, MPI_DATATYPE_NULL, other, 1, comm);
    FAILS(Send, NULL, 1, MPI_INT, other, 1, comm);
    FAILS(Isend, NULL, 1, MPI_INT, other, 1, comm, &request);
    FAILS(Recv, room(0), -1, MPI_INT, other, 1, comm, MPI_STATUS_IGNORE);
    FAILS(Irecv, room(0), 1, MPI_DATATYPE_NULL, other, 1, comm, &request);
    FAILS(Bcast, room(0), 1, MPI_INT, size, comm);
    FAILS(Bcast, room(0), 1, MPI_DATATYPE_NULL, 0, comm);
}

/* A message that is too long is taken all the same, and shifts no later match. */
static void truncated(MPI_Comm comm) {
    if (rank == 0) {
        for (int i = 0; i < 4; i++) {
            MPI(Send, zeroes(), 10 + i, MPI_BYTE, 1, 1, comm);
        }
        return;
    }
    MPI_Request requests[2];
    /* MPICH raises the errors of a wait on the world, or on the process alone. */
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FAILS(Recv, room(0), 4, MPI_BYTE, 0, 1, comm, MPI_STATUS_IGNORE);
    MPI(Irecv, room(0), 4, MPI_BYTE, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    FAILS(Wait, &requests[0], MPI_STATUS_IGNORE);
    MPI(Irecv, room(0), 4, MPI_BYTE, 0, MPI_ANY_TAG, comm, &requests[0]);
    MPI(Irecv, room(1), ROOM, MPI_BYTE, 0, 1, comm, &requests[1]);
    FAILS(Waitall, 2, requests, no_statuses());
    MPI(Wait, &requests[1], MPI_STATUS_IGNORE);
    FAILS(Send, zeroes(), 1, MPI_INT, 0, 1, MPI_COMM_NULL);
#ifndef MPI_ABI_VERSION /* MPICH translates the array before it checks it. */
    FAILS(Waitall, 2, NULL, no_statuses());
#endif
}

int main(void) {
    MPI_Comm comm;
    START();
    MPI(Comm_dup, WORLD, &comm), met(everyone(), NO_ROOT, 0, 0);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    refused(comm);
    truncated(comm);
    if (rank == 0) {
        MPI(Send, zeroes(), 99, MPI_BYTE, 1, 1, comm);
    } else {
        MPI(Recv, room(0), ROOM, MPI_BYTE, 0, 1, comm, MPI_STATUS_IGNORE);
    }
    MPI(Barrier, comm), met(everyone(), NO_ROOT, 0, 0);
    return FINISH();
}
