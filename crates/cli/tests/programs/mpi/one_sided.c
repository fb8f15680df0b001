/* Every one-sided access and synchronisation, on windows whose ranks are the world's reversed. */
#include "expect.h"

#define MET() met(everyone(), NO_ROOT, 0, 0)

/* The other process's rank in the windows, and in the world. */
static int target, other;

static void fenced(MPI_Win win, const int *memory) {
    const int value = 42 + rank;
    MPI(Win_fence, 0, win), MET();
    MPI(Put, &value, 1, MPI_INT, target, 0, 1, MPI_INT, win), accessed("put", other, 4);
    MPI(Get, room(0), 2, MPI_INT, target, 10, 2, MPI_INT, win), accessed("get", other, 8);
    MPI(Accumulate, zeroes(), 3, MPI_INT, target, 20, 3, MPI_INT, MPI_SUM, win);
    accessed("put", other, 12);
    MPI(Put, &value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI(Win_fence, MPI_MODE_NOSUCCEED, win), MET();
    CHECK(memory[0] == 42 + other);
    BARRIER();
}

static void locked(MPI_Win win) {
    MPI_Request requests[4];
    MPI(Win_lock, MPI_LOCK_SHARED, target, 0, win);
    MPI(Get_accumulate, zeroes(), 4, MPI_INT, room(0), 4, MPI_INT, target, 0, 4, MPI_INT, MPI_SUM,
        win);
    accessed("put", other, 16), accessed("get", other, 16);
    MPI(Fetch_and_op, zeroes(), room(1), MPI_INT, target, 10, MPI_NO_OP, win);
    accessed("get", other, 4);
    MPI(Compare_and_swap, zeroes(), zeroes(), room(2), MPI_INT, target, 20, win);
    accessed("put", other, 4), accessed("get", other, 4);
    MPI(Win_flush, target, win);
    MPI(Win_flush_local, target, win);
    MPI(Win_unlock, target, win);

    MPI(Win_lock_all, 0, win);
    MPI(Rput, zeroes(), 5, MPI_INT, target, 0, 5, MPI_INT, win, &requests[0]);
    accessed("put", other, 20);
    MPI(Rget, room(0), 6, MPI_INT, target, 10, 6, MPI_INT, win, &requests[1]);
    accessed("get", other, 24);
    MPI(Raccumulate, zeroes(), 7, MPI_INT, target, 20, 7, MPI_INT, MPI_SUM, win, &requests[2]);
    accessed("put", other, 28);
    MPI(Rget_accumulate, NULL, 0, MPI_INT, room(1), 8, MPI_INT, target, 30, 8, MPI_INT, MPI_NO_OP,
        win, &requests[3]);
    accessed("get", other, 32);
    MPI(Waitall, 4, requests, no_statuses());
    MPI(Win_flush_all, win);
    MPI(Win_flush_local_all, win);
    MPI(Win_sync, win);
    MPI(Win_unlock_all, win);
}

static void paired(MPI_Win win) {
    MPI_Group world, peer;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &other, &peer);
    MPI(Win_post, peer, 0, win);
    MPI(Win_start, peer, 0, win);
    MPI(Put, zeroes(), 9, MPI_INT, target, 0, 9, MPI_INT, win), accessed("put", other, 36);
    MPI(Win_complete, win);
    MPI(Win_wait, win);
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
}

int main(void) {
    MPI_Comm comm;
    MPI_Win win;
    int *memory;
    START();
    target = rank, other = 1 - rank;
    MPI(Comm_split, WORLD, 0, -rank, &comm), MET();
    MPI(Win_allocate, ROOM, sizeof(int), MPI_INFO_NULL, comm, &memory, &win), MET();
    fenced(win, memory);
    locked(win);
    MPI(Win_free, &win), MET();
    MPI(Win_create, room(5), ROOM, sizeof(int), MPI_INFO_NULL, comm, &win), MET();
    paired(win);
    MPI(Win_free, &win), MET();
    MPI(Win_allocate_shared, ROOM, sizeof(int), MPI_INFO_NULL, comm, &memory, &win), MET();
    fenced(win, memory);
    MPI(Win_free, &win), MET();
    MPI(Win_create_dynamic, MPI_INFO_NULL, comm, &win), MET();
    MPI(Win_free, &win), MET();
    return FINISH();
}
