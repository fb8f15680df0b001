/* Messages and collectives on every kind of communicator, among four ranks. */
#include "expect.h"

enum { EVENS = 0x5, ODDS = 0xa, ALL = 0xf };

static int bytes = 100;

/* Swaps a message of a new size with `peer`, whose world rank is `world_peer`. */
static void swap(MPI_Comm comm, int peer, int world_peer) {
    bytes += 10;
    MPI(Sendrecv, zeroes(), bytes + rank, MPI_BYTE, peer, 0, room(0), ROOM, MPI_BYTE,
        MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    sent(world_peer, 0, bytes + rank), received(world_peer, 0, bytes + world_peer);
}

/* Communicators with the same members, whose messages are received in the opposite order. */
static void twins(void) {
    MPI_Comm comms[5];
    MPI_Request requests[5];
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI(Comm_dup, WORLD, &comms[0]), met(ALL, NO_ROOT, 0, 0);
    MPI(Comm_idup, WORLD, &comms[1], &requests[0]), met(ALL, NO_ROOT, 0, 0);
    MPI(Wait, &requests[0], MPI_STATUS_IGNORE);
    MPI(Comm_dup_with_info, comms[1], MPI_INFO_NULL, &comms[2]), met(ALL, NO_ROOT, 0, 0);
    MPI(Comm_create_group, WORLD, group, 7, &comms[3]), met(ALL, NO_ROOT, 0, 0);
    MPI(Comm_create_group, WORLD, group, 7, &comms[4]), met(ALL, NO_ROOT, 0, 0);
    MPI_Group_free(&group);
    for (int i = 0; i < 5; i++) {
        MPI(Isend, zeroes(), 1 + i, MPI_BYTE, rank ^ 1, 0, comms[i], &requests[i]);
        sent(rank ^ 1, 0, 1 + i);
    }
    for (int i = 4; i >= 0; i--) {
        MPI(Recv, room(0), ROOM, MPI_BYTE, rank ^ 1, 0, comms[i], MPI_STATUS_IGNORE);
        received(rank ^ 1, 0, 1 + i);
    }
    MPI(Waitall, 5, requests, no_statuses());
    for (int i = 0; i < 5; i++) {
        MPI(Comm_free, &comms[i]);
    }
}

/* A receive completes after its communicator, whose ranks are shuffled, has been freed. */
static void freed_early(void) {
    static const int place_of[] = {2, 0, 3, 1};
    MPI_Comm comm;
    MPI_Request request;
    MPI(Comm_split, WORLD, 0, place_of[rank], &comm), met(ALL, NO_ROOT, 0, 0);
    MPI(Comm_set_name, comm, "shuffled");
    MPI(Irecv, room(0), ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, &request);
    MPI(Ssend, zeroes(), 20 + rank, MPI_BYTE, place_of[rank ^ 1], 0, comm);
    sent(rank ^ 1, 0, 20 + rank);
    MPI(Comm_free, &comm);
    MPI(Wait, &request, MPI_STATUS_IGNORE), received(rank ^ 1, 0, 20 + (rank ^ 1));
}

/* Only some ranks get a communicator, or call at all. */
static void subsets(void) {
    static const int ends[] = {3, 0};
    MPI_Group world, group;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, ends, &group);
    MPI(Comm_create, WORLD, group, &comm), met(ALL, NO_ROOT, 0, 0);
    if (comm != MPI_COMM_NULL) {
        swap(comm, rank == 0 ? 0 : 1, 3 - rank);
        MPI(Comm_create_group, WORLD, group, 0, &comm), met(0x9, NO_ROOT, 0, 0);
        swap(comm, rank == 0 ? 0 : 1, 3 - rank);
    } else {
        bytes += 20;
    }
    MPI(Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
    met(ALL, NO_ROOT, 0, 0);
    swap(comm, rank, 3 - rank);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static void between_groups(void) {
    int odd = rank % 2, half = odd ? ODDS : EVENS;
    MPI_Comm local, inter, copy, merged;
    MPI(Comm_split, WORLD, odd, rank, &local), met(ALL, NO_ROOT, 0, 0);
    swap(local, 1 - rank / 2, rank ^ 2);
    MPI(Bcast, room(0), 3, MPI_INT, 1, local),
        met(half, 2 + odd, rank / 2 * 12, (1 - rank / 2) * 12);
    MPI(Intercomm_create, local, 0, WORLD, 1 - odd, 5, &inter), met(ALL, NO_ROOT, 0, 0);
    swap(inter, 1 - rank / 2, 3 - rank);
    MPI(Comm_dup, inter, &copy), met(ALL, NO_ROOT, 0, 0);
    swap(copy, rank / 2, rank ^ 1);

    /* World rank 2 is the root, and rank 0 stands by. */
    int root = odd ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI(Bcast, room(0), 5, MPI_INT, root, inter), met(ALL, 2, rank == 2 ? 20 : 0, odd * 20);
    MPI(Gather, zeroes(), 3, MPI_INT, room(0), 3, MPI_INT, root, inter);
    met(ALL, 2, odd * 12, rank == 2 ? 24 : 0);
    MPI(Allgather, zeroes(), 1 + odd, MPI_INT, room(0), 2 - odd, MPI_INT, inter);
    met(ALL, NO_ROOT, 4 * (1 + odd), 8 * (2 - odd));

    MPI(Intercomm_merge, inter, odd, &merged), met(ALL, NO_ROOT, 0, 0);
    swap(merged, (1 - odd) * 2 + rank / 2, rank ^ 1);
    MPI(Comm_disconnect, &copy), met(ALL, NO_ROOT, 0, 0);
}

static void topologies(void) {
    const int ones[] = {1, 1, 1, 1}, places[] = {0, 8, 16, 24};
    const int next = (rank + 1) % 4, previous = (rank + 3) % 4;
    MPI_Comm grid, row, graph;
    MPI(Cart_create, WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid), met(ALL, NO_ROOT, 0, 0);
    MPI(Cart_sub, grid, (int[]){0, 1}, &row), met(ALL, NO_ROOT, 0, 0);
    swap(row, 1 - rank % 2, rank ^ 1);
    /* Two of each rank's four neighbours lie beyond the edge. */
    MPI(Neighbor_allgather, zeroes(), 3, MPI_INT, room(0), 3, MPI_INT, grid);
    met(ALL, NO_ROOT, 12, 24);
    MPI(Neighbor_alltoallv, zeroes(), ones, places, MPI_INT, room(0), ones, places, MPI_INT, grid);
    met(ALL, NO_ROOT, 8, 8);

    MPI(Graph_create, WORLD, 4, (int[]){3, 4, 5, 6}, (int[]){1, 2, 3, 0, 0, 0}, 0, &graph);
    met(ALL, NO_ROOT, 0, 0);
    MPI(Neighbor_alltoall, zeroes(), 2, MPI_INT, room(0), 2, MPI_INT, graph);
    met(ALL, NO_ROOT, rank == 0 ? 24 : 8, rank == 0 ? 24 : 8);

    /* A chain, whose first rank has no source and whose last has no destination. */
    MPI(Dist_graph_create_adjacent, WORLD, rank > 0, &previous, ones, rank < 3, &next, ones,
        MPI_INFO_NULL, 0, &graph);
    met(ALL, NO_ROOT, 0, 0);
    MPI(Neighbor_allgatherv, zeroes(), 1, MPI_DOUBLE, room(0), ones, places, MPI_DOUBLE, graph);
    met(ALL, NO_ROOT, rank < 3 ? 8 : 0, rank > 0 ? 8 : 0);

    MPI(Dist_graph_create, WORLD, 1, &rank, ones, &next, ones, MPI_INFO_NULL, 0, &graph);
    met(ALL, NO_ROOT, 0, 0);
    const MPI_Aint start = 0;
    const MPI_Datatype type = MPI_SHORT;
    MPI(Neighbor_alltoallw, zeroes(), (int[]){1 + rank}, &start, &type, room(0),
        (int[]){1 + previous}, &start, &type, graph);
    met(ALL, NO_ROOT, 2 + 2 * rank, 2 + 2 * previous);
}

int main(void) {
    START();
    twins();
    freed_early();
    subsets();
    between_groups();
    topologies();
    return FINISH();
}
