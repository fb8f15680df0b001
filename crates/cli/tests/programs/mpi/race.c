/* Two threads are in a receive on one channel at once, so MPI does not say which gets what. */
#include "expect.h"
#include <pthread.h>

/* The send shows that the call has begun, and it cannot return before the reply. */
static void *ask(void *place) {
    MPI_Sendrecv(zeroes(), 1, MPI_BYTE, 1, *(const int *)place, room(*(const int *)place), ROOM,
                 MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    int level, tags[] = {1, 2};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level), started("MPI_Init_thread", __LINE__);
    if (rank == 0) {
        pthread_create(&threads[0], NULL, ask, &tags[0]);
        pthread_create(&threads[1], NULL, ask, &tags[1]);
        pthread_join(threads[0], NULL);
        pthread_join(threads[1], NULL);
    } else {
        RECV(1, 0, 1);
        RECV(1, 0, 2);
        SEND(5, 0, 0);
        SEND(5, 0, 0);
    }
    return FINISH();
}
