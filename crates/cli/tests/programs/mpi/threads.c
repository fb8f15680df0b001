/* Threads that post and complete requests at once, so that each is given the others' handles. */
#include "expect.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 300, BATCH = 4 };

/* A rank talks to itself, which needs no other process to be running, and then to the other. */
static void *work(void *argument) {
    const int tag = *(const int *)argument;
    open_facts(1 + tag);
    for (int round = 0; round < ROUNDS; round++) {
        const int peer = round < ROUNDS - 5 ? rank : 1 - rank, bytes = 1 + round * BATCH;
        MPI_Request receives[BATCH], sends[BATCH];
        for (int i = 0; i < BATCH; i++) {
            MPI(Irecv, room(tag * BATCH + i), ROOM, MPI_BYTE, peer, tag, WORLD, &receives[i]);
            MPI(Isend, zeroes(), bytes + i, MPI_BYTE, peer, tag, WORLD, &sends[i]);
            sent(peer, tag, bytes + i);
        }
        MPI(Waitall, BATCH, sends, no_statuses());
        for (int i = BATCH - 1; i >= 0; i--) {
            MPI(Wait, &receives[i], MPI_STATUS_IGNORE), received(peer, tag, bytes + i);
        }
    }
    return NULL;
}

static void *complete(void *request) {
    open_facts(1 + THREADS);
    MPI(Wait, (MPI_Request *)request, MPI_STATUS_IGNORE), received(1 - rank, THREADS, 2000);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS + 1];
    int level, tags[THREADS];
    MPI_Request request;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level), started("MPI_Init_thread", __LINE__);
    CHECK(level == MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, work, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    /* One thread posts a receive, and another completes it. */
    MPI(Irecv, room(0), ROOM, MPI_BYTE, 1 - rank, THREADS, WORLD, &request);
    pthread_create(&threads[THREADS], NULL, complete, &request);
    SEND(2000, 1 - rank, THREADS);
    pthread_join(threads[THREADS], NULL);
    return FINISH();
}
