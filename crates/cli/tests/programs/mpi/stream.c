/* Sends itself a long stream of messages in three parts. Before each part it makes the file
 * "ready-N" and waits for "go-N". Prints by how many KiB its private memory grew. */
#include "expect.h"
#include <unistd.h>

static long private_kib(void) {
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    while (fgets(line, sizeof line, status)) {
        sscanf(line, "RssAnon: %ld", &kib);
    }
    fclose(status);
    return kib;
}

static void part(int index, int messages) {
    char path[32];
    snprintf(path, sizeof path, "ready-%d", index);
    FILE *ready = fopen(path, "w");
    CHECK(ready != NULL);
    fclose(ready);
    snprintf(path, sizeof path, "go-%d", index);
    while (access(path, F_OK) != 0) {
        usleep(1000);
    }
    for (int i = 0; i < messages; i++) {
        MPI_Comm comm;
        MPI_Request requests[2];
        if (i % 100 == 0) {
            MPI_Comm_dup(WORLD, &comm);
            MPI_Comm_free(&comm);
        }
        /* Sizes rise from part to part, so that a shifted match has a message that grew. */
        MPI_Irecv(room(0), ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
        MPI_Isend(zeroes(), 1 + index, MPI_BYTE, 0, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, no_statuses());
    }
}

int main(void) {
    START();
    part(0, 1000);
    const long before = private_kib();
    part(1, 200000);
    part(2, 200000);
    printf("%ld\n", private_kib() - before);
    return FINISH();
}
