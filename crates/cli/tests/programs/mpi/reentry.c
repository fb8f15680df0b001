/* Against the manual's advice, a policy calls MPI while a receive is being recorded. */
#include "expect.h"
#include <weftline_policy.h>

static int meddle(const weftline_event_t *event, void *data) {
    MPI_Request requests[600];
    (void)event, (void)data;
    for (int i = 0; i < 600; i++) {
        MPI_Irecv(room(1), 1, MPI_BYTE, rank, 100 + i, WORLD, &requests[i]);
    }
    for (int i = 0; i < 600; i++) {
        MPI_Cancel(&requests[i]);
    }
    MPI_Waitall(600, requests, no_statuses());
    return WEFTLINE_DONE;
}

int main(void) {
    MPI_Request request;
    START();
    weftline_policy_on("meddle", WEFTLINE_ON_RECEIVE, meddle, NULL);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(room(0), 1, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Send(zeroes(), 1, MPI_BYTE, 0, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return FINISH();
}
