/* Two ranks check every result, so that a call that is lost or made twice fails or hangs. */
#include "expect.h"

static void exchange(int round) {
    const int other = 1 - rank, own = 10 * round + rank, wanted = 10 * round + other;
    int got = -1, sum = 0, count = 0;
    MPI_Request requests[2];
    MPI_Status status;
    for (int turn = 0; turn < 2; turn++) {
        turn == rank ? MPI(Send, &own, 1, MPI_INT, other, 0, WORLD)
                     : MPI(Recv, &got, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
    }
    CHECK(got == wanted);
    got = -1;
    MPI(Irecv, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
    MPI(Isend, &own, 1, MPI_INT, other, 0, WORLD, &requests[1]);
    MPI(Waitall, 2, requests, no_statuses());
    CHECK(got == wanted && requests[0] == MPI_REQUEST_NULL);
    MPI(Sendrecv, &own, 1, MPI_INT, other, 1, &got, 1, MPI_INT, other, 1, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 1 && status.MPI_SOURCE == other);
    CHECK(TRY(Send, &own, 1, MPI_INT, 77, 0, WORLD) != MPI_SUCCESS);
    MPI(Allreduce, &own, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(sum == own + wanted);
}

int main(void) {
    START();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int round = 0; round < 3; round++) {
        exchange(round);
    }
    if (rank == 0) {
        puts("right");
    }
    return FINISH();
}
