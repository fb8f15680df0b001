/* Every collective among three ranks: blocking, non-blocking and, from MPI 4, persistent. */
#include "expect.h"

enum Form { BLOCKING, IMMEDIATE, PERSISTENT };
enum { ROOT = 1 };

static enum Form form;
static MPI_Request request;

#ifdef HAS_MPI_4_CALLS
#define PLAN(name, ...) MPI(name##_init, __VA_ARGS__, MPI_INFO_NULL, &request)
enum { FORMS = 3 };
#else
#define PLAN(...) abort()
enum { FORMS = 2 };
#endif

#define COLLECTIVE(name, iname, ...)                                                               \
    (form == BLOCKING    ? MPI(name, __VA_ARGS__)                                                  \
     : form == IMMEDIATE ? MPI(iname, __VA_ARGS__, &request)                                       \
                         : PLAN(name, __VA_ARGS__))

/* MPICH 4.0 cannot start a persistent scatter twice. */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
enum { STARTS = 1 };
#else
enum { STARTS = 2 };
#endif

/* Completes the latest collective, once for each start. */
static void moved(int root, long out, long in) {
    const char *name = latest_call;
    for (int round = 0; round < (form == PERSISTENT ? STARTS : 1); round++) {
        if (form == PERSISTENT) {
            MPI(Start, &request);
        }
        if (form != BLOCKING) {
            MPI(Wait, &request, MPI_STATUS_IGNORE);
        }
        met_in(name, everyone(), root, out, in);
    }
    if (form == PERSISTENT) {
        MPI(Request_free, &request);
    }
}

static const int counts[] = {1, 2, 3}, places[] = {0, 16, 32};

/* What only the root needs is null elsewhere. */
static void rooted(void) {
    const int root = rank == ROOT, own = counts[rank];
    void *all = root ? room(0) : NULL;
    const int *root_counts = root ? counts : NULL, *root_places = root ? places : NULL;
    MPI_Datatype root_type = root ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Datatype leaf_type = root ? MPI_DATATYPE_NULL : MPI_INT;
    void *in_place = root ? MPI_IN_PLACE : room(1);

    COLLECTIVE(Bcast, Ibcast, room(0), 5, MPI_INT, ROOT, WORLD);
    moved(ROOT, root * 20, !root * 20);
    COLLECTIVE(Gather, Igather, zeroes(), 2, MPI_INT, all, 2, root_type, ROOT, WORLD);
    moved(ROOT, 8, root * 24);
    COLLECTIVE(Gatherv, Igatherv, in_place, own, leaf_type, all, root_counts, root_places,
               root_type, ROOT, WORLD);
    moved(ROOT, 4 * own, root * 24);
    COLLECTIVE(Scatter, Iscatter, all, 3, root_type, in_place, 3, leaf_type, ROOT, WORLD);
    moved(ROOT, root * 36, 12);
    COLLECTIVE(Scatterv, Iscatterv, all, root_counts, root_places, root_type, room(1), own, MPI_INT,
               ROOT, WORLD);
    moved(ROOT, root * 24, 4 * own);
    COLLECTIVE(Reduce, Ireduce, in_place, all, 7, MPI_INT, MPI_SUM, ROOT, WORLD);
    moved(ROOT, 28, root * 28);
}

static void exchanges(void) {
    const int own = counts[rank], owns[] = {own, own, own};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};

    COLLECTIVE(Barrier, Ibarrier, WORLD);
    moved(NO_ROOT, 0, 0);
    COLLECTIVE(Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, room(0), 2, MPI_INT,
               WORLD);
    moved(NO_ROOT, 8, 24);
    COLLECTIVE(Allgatherv, Iallgatherv, zeroes(), own, MPI_INT, room(0), counts, places, MPI_INT,
               WORLD);
    moved(NO_ROOT, 4 * own, 24);
    COLLECTIVE(Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, room(0), 3, MPI_INT, WORLD);
    moved(NO_ROOT, 36, 36);
    COLLECTIVE(Alltoallv, Ialltoallv, zeroes(), counts, places, MPI_INT, room(0), owns, places,
               MPI_INT, WORLD);
    moved(NO_ROOT, 24, 12 * own);
    COLLECTIVE(Alltoallw, Ialltoallw, zeroes(), counts, places, types, room(0), owns, places,
               own_types, WORLD);
    moved(NO_ROOT, 1 + 2 * 2 + 3 * 4, 3 * own * (1 << rank));
}

static void reductions(void) {
    COLLECTIVE(Allreduce, Iallreduce, &rank, room(0), 1, MPI_INT, MPI_SUM, WORLD);
    moved(NO_ROOT, 4, 4);
    CHECK(*(int *)room(0) == 0 + 1 + 2);
    COLLECTIVE(Scan, Iscan, zeroes(), room(0), 2, MPI_DOUBLE, MPI_SUM, WORLD);
    moved(NO_ROOT, 16, 16);
    COLLECTIVE(Exscan, Iexscan, zeroes(), room(0), 3, MPI_DOUBLE, MPI_SUM, WORLD);
    moved(NO_ROOT, 24, rank == 0 ? 0 : 24);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, zeroes(), room(0), counts, MPI_INT, MPI_SUM, WORLD);
    moved(NO_ROOT, 24, 4 * counts[rank]);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, zeroes(), room(0), 5, MPI_INT, MPI_SUM,
               WORLD);
    moved(NO_ROOT, 60, 20);
}

/* Collectives that finish at once may all get one handle. */
static void alone(void) {
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++) {
        MPI(Ibarrier, MPI_COMM_SELF, &requests[i]), met(1 << rank, NO_ROOT, 0, 0);
    }
    MPI(Waitall, 3, requests, no_statuses());
}

int main(void) {
    START();
    for (form = BLOCKING; (int)form < FORMS; form++) {
        rooted();
        exchanges();
        reductions();
    }
    alone();
    return FINISH();
}
