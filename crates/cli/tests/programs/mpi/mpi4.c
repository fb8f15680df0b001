/* The point-to-point calls of MPI 4 and later, where the library has them. */
#include "expect.h"

#ifdef HAS_MPI_4_CALLS
/* Partitioned requests pair up in the order of their making, apart from other messages. */
static void partitioned(void) {
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        if (rank == 0) {
            MPI(Psend_init, room(i), 2, 3 + i, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &requests[i]);
        } else {
            MPI(Precv_init, room(i), 2, 3 + i, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &requests[i]);
        }
    }
    if (rank == 0) {
        SEND(5, 1, 0);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2; i++) {
            MPI(Start, &requests[rank == 0 ? i : 1 - i]);
            if (rank == 0) {
                sent(1, 0, 8 * (3 + i));
                MPI(Pready, 0, requests[i]);
                MPI(Pready_range, 1, 1, requests[i]);
            }
        }
        MPI(Waitall, 2, requests, no_statuses());
        if (rank == 1) {
            received(0, 0, 24), received(0, 0, 32);
        }
    }
    if (rank == 1) {
        RECV(5, 0, 0);
    }
    MPI(Request_free, &requests[0]);
    MPI(Request_free, &requests[1]);
}

static void exchanges(void) {
    MPI_Request request;
    const int other = 1 - rank;
    MPI(Isendrecv, zeroes(), 11 + rank, MPI_BYTE, other, 1, room(0), ROOM, MPI_BYTE, other, 1,
        WORLD, &request);
    sent(other, 1, 11 + rank);
    MPI(Wait, &request, MPI_STATUS_IGNORE), received(other, 1, 11 + other);
    MPI(Isendrecv_replace, room(0), 13, MPI_BYTE, other, 1, other, 1, WORLD, &request);
    sent(other, 1, 13);
    MPI(Wait, &request, MPI_STATUS_IGNORE), received(other, 1, 13);
}
#endif

#if MPI_VERSION >= 4
/* Large-count calls are recorded under the plain names. */
#define LARGE(name, ...) (called("MPI_" #name, __LINE__), MPI_##name##_c(__VA_ARGS__))

static void large_counts(void) {
    const MPI_Count counts[] = {2, 3};
    const MPI_Aint places[] = {0, 8};
    if (rank == 0) {
        LARGE(Send, zeroes(), 21, MPI_INT, 1, 2, WORLD), sent(1, 2, 84);
    } else {
        LARGE(Recv, room(0), 99, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE), received(0, 2, 84);
    }
    LARGE(Allgatherv, zeroes(), counts[rank], MPI_INT, room(0), counts, places, MPI_INT, WORLD);
    met(everyone(), NO_ROOT, 4 * counts[rank], 20);
}
#endif

#if MPI_VERSION >= 5
static void inspected(void) {
    MPI_Request request;
    int index, done = 0;
    MPI(Irecv, room(0), ROOM, MPI_BYTE, 1 - rank, 3, WORLD, &request);
    SEND(31, 1 - rank, 3);
    while (!done) {
        MPI(Request_get_status_any, 1, &request, &index, &done, MPI_STATUS_IGNORE);
    }
    received(1 - rank, 3, 31);
    MPI(Request_get_status_all, 1, &request, &done, no_statuses());
    MPI(Wait, &request, MPI_STATUS_IGNORE);
}
#endif

int main(void) {
    START();
#ifdef HAS_MPI_4_CALLS
    partitioned();
    exchanges();
#endif
#if MPI_VERSION >= 4
    large_counts();
#endif
#if MPI_VERSION >= 5
    inspected();
#endif
    return FINISH();
}
