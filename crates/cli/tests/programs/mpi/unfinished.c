/* Rank 0 sends 2,000 bytes and then 10 with each tag. Rank 1 completes only the second receive of
 * each pair, unless it is said otherwise, and is killed. */
#include "expect.h"
#include <signal.h>
#include <unistd.h>

enum {
    PLAIN,
    PERSISTENT,
    PROBED,
    LATE,
    CANCELLED,
    IN_A_PAUSE,
    WILDCARD,
    CANCELLING,
    SEND_CANCELLING
};

static void post(int from, int tag, MPI_Request *request) {
    MPI_Irecv(room(tag + 1), ROOM, MPI_BYTE, from, tag, WORLD, request);
}

static void take(int tag) { MPI_Recv(room(0), ROOM, MPI_BYTE, 0, tag, WORLD, MPI_STATUS_IGNORE); }

static void send_all(void) {
    MPI_Request request;
    MPI_Barrier(WORLD);
    for (int tag = PLAIN; tag < SEND_CANCELLING; tag++) {
        MPI_Send(zeroes(), 2000, MPI_BYTE, 1, tag, WORLD);
        MPI_Send(zeroes(), 10, MPI_BYTE, 1, tag, WORLD);
    }
    MPI_Isend(zeroes(), 2000, MPI_BYTE, 1, SEND_CANCELLING, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Send(zeroes(), 10, MPI_BYTE, 1, SEND_CANCELLING, WORLD);
    pause();
}

int main(void) {
    MPI_Request requests[SEND_CANCELLING], second, never;
    MPI_Message message;
    START();
    if (rank == 0) {
        send_all();
    }
    /* No message fits this one, so it casts no doubt. */
    post(MPI_ANY_SOURCE, 99, &never);
    post(0, CANCELLED, &requests[CANCELLED]);
    MPI_Cancel(&requests[CANCELLED]);
    post(0, CANCELLING, &requests[CANCELLING]);
    MPI_Cancel(&requests[CANCELLING]);
    MPI_Barrier(WORLD);

    post(0, PLAIN, &requests[PLAIN]);
    take(PLAIN);

    MPI_Recv_init(room(PERSISTENT + 1), ROOM, MPI_BYTE, 0, PERSISTENT, WORLD,
                  &requests[PERSISTENT]);
    MPI_Start(&requests[PERSISTENT]);
    MPI_Irecv(room(0), ROOM, MPI_BYTE, 0, PERSISTENT, WORLD, &second);
    MPI_Wait(&second, MPI_STATUS_IGNORE);

    MPI_Mprobe(0, PROBED, WORLD, &message, MPI_STATUS_IGNORE);
    take(PROBED);

    /* Both complete, the second first. */
    post(0, LATE, &requests[LATE]);
    take(LATE);
    MPI_Wait(&requests[LATE], MPI_STATUS_IGNORE);

    /* The first receive is known to be cancelled, after another has taken the first message. */
    take(CANCELLED);
    MPI_Wait(&requests[CANCELLED], MPI_STATUS_IGNORE);

    MPI_Pcontrol(0);
    post(0, IN_A_PAUSE, &requests[IN_A_PAUSE]);
    MPI_Pcontrol(1);
    take(IN_A_PAUSE);

    post(MPI_ANY_SOURCE, WILDCARD, &requests[WILDCARD]);
    take(WILDCARD);
    take(CANCELLING);
    take(SEND_CANCELLING);
    return raise(SIGKILL);
}
