/* Ranks that turn recording off at different points in one stream of messages. */
#include "expect.h"

enum { CHANNELS = 5000 };

#define PAUSE() (MPI(Pcontrol, 0), recording = 0)
#define RESUME() (MPI(Pcontrol, 1), recording = 1)

/* Messages 2 to 4 lack their sends, and messages 4 to 7 their receives. */
static void staggered(void) {
    for (int bytes = 1; bytes <= 10; bytes++) {
        if (bytes == (rank == 0 ? 2 : 4)) {
            PAUSE();
        } else if (bytes == (rank == 0 ? 5 : 8)) {
            RESUME();
        }
        rank == 0 ? SEND(bytes, 1, 0) : RECV(bytes, 0, 0);
    }
}

/* A receive is recorded if it is posted while recording is on, whenever it completes. */
static void straddling(void) {
    MPI_Request requests[4];
    if (rank == 0) {
        for (int i = 0; i < 4; i++) {
            SEND(20 + i, 1, 1);
        }
        return;
    }
    for (int i = 0; i < 4; i++) {
        i % 2 == 0 ? PAUSE() : RESUME();
        MPI(Irecv, room(i), ROOM, MPI_BYTE, MPI_ANY_SOURCE, 1, WORLD, &requests[i]);
    }
    MPI(Wait, &requests[2], MPI_STATUS_IGNORE);
    MPI(Wait, &requests[1], MPI_STATUS_IGNORE), received(0, 1, 21);
    PAUSE();
    MPI(Wait, &requests[0], MPI_STATUS_IGNORE);
    MPI(Wait, &requests[3], MPI_STATUS_IGNORE);
    RESUME();
    latest_line = 0;
    received(0, 1, 23);
}

/* Rank 0's pause covers more channels than are counted at a time, and a collective. */
static void wide(void) {
    MPI_Comm comm;
    PAUSE();
    MPI(Comm_dup, WORLD, &comm);
    for (int tag = 0; tag < CHANNELS; tag++) {
        MPI(Sendrecv, zeroes(), 1, MPI_BYTE, rank, tag, room(0), 1, MPI_BYTE, rank, tag, comm,
            MPI_STATUS_IGNORE);
    }
    if (rank == 1) {
        RESUME();
    }
    MPI(Barrier, comm), met(1 << 1, NO_ROOT, 0, 0);
    if (rank == 0) {
        RESUME();
    }
    MPI(Allreduce, zeroes(), room(0), 1, MPI_INT, MPI_SUM, comm), met(everyone(), NO_ROOT, 4, 4);
    MPI(Sendrecv, zeroes(), 30, MPI_BYTE, rank, 7, room(0), 30, MPI_BYTE, rank, 7, comm,
        MPI_STATUS_IGNORE);
    sent(rank, 7, 30), received(rank, 7, 30);
}

int main(void) {
    START();
    staggered();
    straddling();
    wide();
    return FINISH();
}
