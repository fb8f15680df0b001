/* Each turn, every rank does four short pieces of work, and passes a word on round a ring. */
#include <mpi.h>
#include <stdlib.h>
#include <weftline.h>

/* Ranks that share cores meet only once in so many turns. */
#define BATCH 1000

int main(int argc, char **argv) {
    int rank, size;
    static long words[BATCH];
    static MPI_Request requests[BATCH];
    static MPI_Status statuses[BATCH];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const uint32_t work = WEFTLINE_REGION("work");
    for (long batch = atol(argv[1]) / BATCH; batch > 0; batch--) {
        for (int turn = 0; turn < BATCH; turn++) {
            MPI_Irecv(&words[turn], 1, MPI_LONG, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                      &requests[turn]);
        }
        for (int turn = 0; turn < BATCH; turn++) {
            for (int piece = 0; piece < 4; piece++) {
                weftline_enter(work);
                weftline_leave(work);
            }
            MPI_Send(&batch, 1, MPI_LONG, (rank + 1) % size, 0, MPI_COMM_WORLD);
        }
        MPI_Waitall(BATCH, requests, statuses);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
