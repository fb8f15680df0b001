/* For four ranks. */
#include <mpi.h>

#define CREW 4
#include "planted.h"

#define ALL MPI_COMM_WORLD

static int rank;
static char data[4][1 << 20];

static void give(int to) { MPI_Send(data[0], 8, MPI_CHAR, to, 0, ALL); }

static void take(int from) { MPI_Recv(data[1], 8, MPI_CHAR, from, 0, ALL, MPI_STATUS_IGNORE); }

static void messages(int round) {
    if (is("sender")) {
        WORK("sender", load(rank == 0));
        (rank % 2 ? take : give)(rank ^ 1);
    } else if (is("chain")) {
        WORK("chain", load(rank == 1));
        if (rank > 1)
            take(rank - 1);
        if (rank == 1 || rank == 2)
            give(rank + 1);
    } else if (is("receiver")) {
        WORK("receiver", load(rank == 3));
        if (rank == 2)
            MPI_Ssend(data[0], 8, MPI_CHAR, 3, 0, ALL);
        if (rank == 3)
            take(2);
    } else if (is("halo")) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        WORK("halo", load(rank == 2));
        MPI_Irecv(data[1], 8, MPI_CHAR, (rank + 3) % 4, 0, ALL, &requests[0]);
        MPI_Isend(data[0], 8, MPI_CHAR, (rank + 1) % 4, 0, ALL, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    } else if (is("order")) {
        WORK("order", load(rank == 1));
        if (rank > 0)
            give(0);
        for (int from = 1; rank == 0 && from < 4; from++)
            take(from);
    } else if (is("chatter")) {
        for (int i = 0; i < 100000; i++)
            (rank % 2 ? take : give)(rank ^ 1);
    } else if (is("hiccup")) {
        for (int i = 0; i < 10; i++) {
            WORK("hiccup", round == 1 && i == 4 && rank == 2 ? 3 * USUAL_MS : 20);
            MPI_Barrier(ALL);
        }
    } else if (is("sluggish")) {
        for (char name[] = "a"; name[0] < 'k'; name[0]++) {
            WORK(name, rank == 3 ? 60 : 50);
        }
        MPI_Barrier(ALL);
    } else if (is("switch")) {
        if (rank == 0)
            WORK("switch", 2 * USUAL_MS);
        if (rank > 0)
            nap(USUAL_MS + round);
        MPI_Barrier(ALL);
    }
}

static void collectives(MPI_Win window) {
    if (is("barrier")) {
        WORK("barrier", load(rank == 2));
        MPI_Barrier(ALL);
    } else if (is("allreduce")) {
        WORK("allreduce", load(rank == 3));
        MPI_Allreduce(data[0], data[1], 1, MPI_INT, MPI_SUM, ALL);
    } else if (is("alltoall")) {
        WORK("alltoall", load(rank == 0));
        MPI_Alltoall(data[0], 8, MPI_CHAR, data[1], 8, MPI_CHAR, ALL);
    } else if (is("broadcast")) {
        WORK("broadcast", load(rank == 1));
        MPI_Bcast(data[0], 8, MPI_CHAR, 1, ALL);
    } else if (is("reduce")) {
        WORK("reduce", load(rank == 3));
        MPI_Reduce(data[0], data[1], 1, MPI_INT, MPI_SUM, 0, ALL);
    } else if (is("fence")) {
        WORK("fence", load(rank == 1));
        MPI_Win_fence(0, window);
    } else if (is("unmarked")) {
        MPI_Barrier(ALL);
        nap(load(rank == 2));
        MPI_Allreduce(data[0], data[1], 1, MPI_INT, MPI_MAX, ALL); /* unmarked */
    }
}

int main(int argc, char **argv) {
    MPI_Win window = MPI_WIN_NULL;
    void *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(ALL, &rank);
    choose(argv);
    if (is("fence"))
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, ALL, &base, &window);
    for (int round = 0; round < ROUNDS; round++) {
        messages(round);
        collectives(window);
    }
    if (is("unreceived") && rank == 0)
        give(1);
    if (is("abort"))
        MPI_Abort(ALL, 3);
    if (is("fence"))
        MPI_Win_free(&window);
    MPI_Finalize();
}
