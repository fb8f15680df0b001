/* Every way to send and receive, from rank 0 to rank 1. No two messages have the same size. */
#include "expect.h"

static void blocking(void) {
    MPI_Request ready;
    if (rank == 0) {
        MPI(Send, zeroes(), 3, MPI_DOUBLE, 1, 1, WORLD), sent(1, 1, 24);
        MPI(Ssend, zeroes(), 5, MPI_INT, 1, 1, WORLD), sent(1, 1, 20);
        MPI(Bsend, zeroes(), 7, MPI_SHORT, 1, 1, WORLD), sent(1, 1, 14);
        MPI(Send, NULL, 0, MPI_INT, 1, 1, WORLD), sent(1, 1, 0);
        BARRIER();
        MPI(Rsend, zeroes(), 9, MPI_BYTE, 1, 2, WORLD), sent(1, 2, 9);
    } else {
        MPI_Status status;
        MPI(Recv, room(0), 100, MPI_DOUBLE, 0, 1, WORLD, MPI_STATUS_IGNORE), received(0, 1, 24);
        MPI(Recv, room(0), 100, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status), received(0, 1, 20);
        CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 1);
        MPI(Recv, room(0), 7, MPI_SHORT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        received(0, 1, 14);
        RECV(0, 0, 1);
        MPI(Irecv, room(0), ROOM, MPI_BYTE, 0, 2, WORLD, &ready);
        BARRIER();
        MPI(Wait, &ready, MPI_STATUS_IGNORE), received(0, 2, 9);
    }
}

/* Receives that complete in the opposite order to that in which they were posted. */
static void immediate(void) {
    MPI_Request requests[4];
    if (rank == 0) {
        BARRIER();
        MPI(Isend, zeroes(), 31, MPI_BYTE, 1, 3, WORLD, &requests[0]), sent(1, 3, 31);
        MPI(Issend, zeroes(), 32, MPI_BYTE, 1, 3, WORLD, &requests[1]), sent(1, 3, 32);
        MPI(Ibsend, zeroes(), 33, MPI_BYTE, 1, 3, WORLD, &requests[2]), sent(1, 3, 33);
        MPI(Irsend, zeroes(), 34, MPI_BYTE, 1, 3, WORLD, &requests[3]), sent(1, 3, 34);
        MPI(Waitall, 4, requests, no_statuses());
    } else {
        for (int i = 0; i < 4; i++) {
            MPI(Irecv, room(i), ROOM, MPI_BYTE, i % 2 ? 0 : MPI_ANY_SOURCE, i < 2 ? 3 : MPI_ANY_TAG,
                WORLD, &requests[i]);
        }
        BARRIER();
        for (int i = 3; i >= 0; i--) {
            MPI(Wait, &requests[i], MPI_STATUS_IGNORE), received(0, 3, 31 + i);
        }
    }
}

static void persistent(void) {
    MPI_Request requests[3];
    if (rank == 0) {
        MPI(Send_init, zeroes(), 41, MPI_BYTE, 1, 4, WORLD, &requests[0]);
        MPI(Ssend_init, zeroes(), 42, MPI_BYTE, 1, 5, WORLD, &requests[1]);
        MPI(Bsend_init, zeroes(), 43, MPI_BYTE, 1, 6, WORLD, &requests[2]);
    } else {
        for (int i = 0; i < 3; i++) {
            MPI(Recv_init, room(i), ROOM, MPI_BYTE, MPI_ANY_SOURCE, 4 + i, WORLD, &requests[i]);
        }
    }
    for (int round = 0; round < 3; round++) {
        MPI(Startall, 3, requests);
        for (int i = 0; i < 3 && rank == 0; i++) {
            sent(1, 4 + i, 41 + i);
        }
        MPI(Waitall, 3, requests, no_statuses());
        for (int i = 0; i < 3 && rank == 1; i++) {
            received(0, 4 + i, 41 + i);
        }
    }
    /* Inactive requests complete at once, with no message. */
    MPI(Waitall, 3, requests, no_statuses());
    for (int i = 0; i < 3; i++) {
        MPI(Request_free, &requests[i]);
    }
}

/* Restarts a buffered send whose last message is still under way. */
static void restarted(void) {
    enum { BYTES = 100000 };
    static char data[BYTES];
    if (rank == 0) {
        MPI_Request request;
        MPI(Bsend_init, data, BYTES, MPI_BYTE, 1, 7, WORLD, &request);
        for (int round = 0; round < 3; round++) {
            MPI(Start, &request), sent(1, 7, BYTES);
            MPI(Wait, &request, MPI_STATUS_IGNORE);
        }
        MPI(Request_free, &request);
    }
    BARRIER();
    for (int round = 0; round < 3 && rank == 1; round++) {
        MPI(Recv, data, BYTES, MPI_BYTE, 0, 7, WORLD, MPI_STATUS_IGNORE), received(0, 7, BYTES);
    }
}

static void exchanges(void) {
    int other = 1 - rank;
    MPI(Sendrecv, zeroes(), 51 + rank, MPI_BYTE, other, 8 + rank, room(0), ROOM, MPI_BYTE, other,
        MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    sent(other, 8 + rank, 51 + rank), received(other, 8 + other, 51 + other);
    MPI(Sendrecv_replace, room(0), 53, MPI_BYTE, other, 8, other, 8, WORLD, MPI_STATUS_IGNORE);
    sent(other, 8, 53), received(other, 8, 53);
    MPI(Sendrecv, zeroes(), 54, MPI_BYTE, 0, 8, room(0), 54, MPI_BYTE, 0, 8, MPI_COMM_SELF,
        MPI_STATUS_IGNORE);
    sent(rank, 8, 54), received(rank, 8, 54);
}

/* A matched probe holds its message's place, though the message is received last. */
static void probes(void) {
    if (rank == 0) {
        for (int i = 0; i < 3; i++) {
            SEND(61 + i, 1, 10);
        }
        return;
    }
    MPI_Message first, second;
    MPI_Request request;
    int found = 0;
    MPI(Probe, 0, 10, WORLD, MPI_STATUS_IGNORE);
    MPI(Iprobe, 0, 10, WORLD, &found, MPI_STATUS_IGNORE);
    MPI(Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, MPI_STATUS_IGNORE);
    MPI(Improbe, 0, 99, WORLD, &found, &second, MPI_STATUS_IGNORE);
    while (!found) {
        MPI(Improbe, 0, 10, WORLD, &found, &second, MPI_STATUS_IGNORE);
    }
    RECV(63, 0, 10);
    MPI(Imrecv, room(1), ROOM, MPI_BYTE, &second, &request);
    MPI(Wait, &request, MPI_STATUS_IGNORE), received(0, 10, 62);
    MPI(Mrecv, room(0), ROOM, MPI_BYTE, &first, MPI_STATUS_IGNORE), received(0, 10, 61);
}

static void nobody(void) {
    MPI_Request requests[3];
    MPI_Message message;
    MPI(Send, zeroes(), 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI(Recv, room(0), 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI(Isend, zeroes(), 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI(Irecv, room(0), 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI(Mprobe, MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI(Imrecv, room(1), 1, MPI_INT, &message, &requests[2]);
    MPI(Waitall, 3, requests, no_statuses());
    MPI(Sendrecv, zeroes(), 71, MPI_BYTE, rank == 0 ? 1 : MPI_PROC_NULL, 11, room(0), ROOM,
        MPI_BYTE, rank == 0 ? MPI_PROC_NULL : 0, 11, WORLD, MPI_STATUS_IGNORE);
    rank == 0 ? sent(1, 11, 71) : received(0, 11, 71);
}

/* A datatype with holes, a message that ends within an item, and a datatype freed early. */
static void derived(void) {
    MPI_Datatype strided;
    MPI_Request request;
    MPI_Type_vector(5, 2, 7, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (rank == 0) {
        MPI(Send, zeroes(), 2, strided, 1, 12, WORLD), sent(1, 12, 2 * 5 * 2 * 4);
        MPI(Send, zeroes(), 23, MPI_INT, 1, 12, WORLD), sent(1, 12, 23 * 4);
        MPI_Type_free(&strided);
    } else {
        MPI(Recv, room(0), 20, MPI_INT, 0, 12, WORLD, MPI_STATUS_IGNORE), received(0, 12, 80);
        MPI(Irecv, room(0), 4, strided, 0, 12, WORLD, &request);
        MPI_Type_free(&strided);
        MPI(Wait, &request, MPI_STATUS_IGNORE), received(0, 12, 92);
    }
}

int main(void) {
    static char buffer[1 << 20];
    void *detached;
    int length;
    START();
    MPI_Buffer_attach(buffer, sizeof buffer);
    blocking();
    immediate();
    persistent();
    restarted();
    exchanges();
    probes();
    nobody();
    derived();
    MPI(Buffer_detach, &detached, &length);
    return FINISH();
}
