/* Every way to complete, cancel and free a request. Rank 0 sends, and rank 1 receives. */
#include "expect.h"

enum { MANY = 100, FEW = 4 };

static MPI_Request requests[MANY + 1];
static int tag;

/* Posts `count` messages on a new tag, and puts a null request after them. */
static void post(int count) {
    tag++;
    for (int i = 0; i < count; i++) {
        if (rank == 0) {
            MPI(Isend, zeroes(), 1 + i, MPI_BYTE, 1, tag, WORLD, &requests[i]), sent(1, tag, 1 + i);
        } else {
            MPI(Irecv, room(i), ROOM, MPI_BYTE, MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
        }
    }
    requests[count] = MPI_REQUEST_NULL;
}

static void completed(int index) {
    if (rank == 1 && index != MPI_UNDEFINED) {
        received(0, tag, 1 + index);
    }
}

static void all(int count, MPI_Status *statuses) {
    post(count);
    MPI(Waitall, count + 1, requests, statuses);
    for (int i = 0; i < count; i++) {
        completed(i);
    }
    post(count);
    for (int done = 0; !done;) {
        MPI(Testall, count + 1, requests, &done, statuses);
    }
    for (int i = 0; i < count; i++) {
        completed(i);
    }
}

static void any(MPI_Status *status) {
    int index, done;
    post(FEW);
    do {
        MPI(Waitany, FEW + 1, requests, &index, status), completed(index);
    } while (index != MPI_UNDEFINED);
    post(FEW);
    do {
        MPI(Testany, FEW + 1, requests, &index, &done, status), completed(index);
    } while (!done || index != MPI_UNDEFINED);
}

static void some(int waits, MPI_Status *statuses) {
    int count, indexes[FEW + 1];
    post(FEW);
    do {
        if (waits) {
            MPI(Waitsome, FEW + 1, requests, &count, indexes, statuses);
        } else {
            MPI(Testsome, FEW + 1, requests, &count, indexes, statuses);
        }
        for (int i = 0; i < count; i++) {
            completed(indexes[i]);
        }
    } while (count != MPI_UNDEFINED);
}

static void singly(void) {
    int done = 0;
    post(2);
    while (!done) {
        MPI(Test, &requests[1], &done, MPI_STATUS_IGNORE);
    }
    completed(1);
    for (done = 0; !done;) {
        MPI(Request_get_status, requests[0], &done, MPI_STATUS_IGNORE);
    }
    completed(0);
    MPI(Wait, &requests[0], MPI_STATUS_IGNORE);
    MPI(Wait, &requests[2], MPI_STATUS_IGNORE);
    MPI(Waitall, 0, requests, no_statuses());
}

/* A cancelled receive takes no message, and one that is cancelled too late does. */
static void cancelled(void) {
    MPI_Status status;
    int flag;
    tag++;
    if (rank == 1) {
        MPI(Irecv, room(0), ROOM, MPI_BYTE, 0, tag, WORLD, &requests[0]);
        MPI(Cancel, &requests[0]);
        MPI(Wait, &requests[0], MPI_STATUS_IGNORE);
        MPI(Irecv, room(0), ROOM, MPI_BYTE, MPI_ANY_SOURCE, tag, WORLD, &requests[0]);
        MPI(Cancel, &requests[0]);
        MPI(Request_free, &requests[0]);
        MPI(Irecv, room(0), ROOM, MPI_BYTE, 0, tag, WORLD, &requests[0]);
    }
    BARRIER();
    if (rank == 0) {
        SEND(1, 1, tag);
        SEND(2, 1, tag);
    } else {
        RECV(2, 0, tag);
        MPI(Cancel, &requests[0]);
        MPI(Wait, &requests[0], &status), received(0, tag, 1);
        MPI_Test_cancelled(&status, &flag);
        CHECK(!flag);
    }
}

static void freed(void) {
    post(2);
    if (rank == 0) {
        MPI(Request_free, &requests[0]);
        MPI(Request_free, &requests[1]);
    } else {
        MPI(Wait, &requests[1], MPI_STATUS_IGNORE), completed(1);
        MPI(Request_free, &requests[0]), completed(0);
    }
}

int main(void) {
    static MPI_Status statuses[MANY + 1];
    START();
    for (int ignored = 0; ignored < 2; ignored++) {
        all(FEW, ignored ? no_statuses() : statuses);
        all(MANY, ignored ? no_statuses() : statuses);
        any(ignored ? MPI_STATUS_IGNORE : statuses);
        some(1, ignored ? no_statuses() : statuses);
        some(0, ignored ? no_statuses() : statuses);
    }
    singly();
    cancelled();
    freed();
    BARRIER();
    return FINISH();
}
