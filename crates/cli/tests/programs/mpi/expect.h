/* Lets a test program state what its trace must hold, from its own arithmetic.
 *
 * Each thread writes one fact a line to expected.RANK.THREAD. Ranks are world ranks, and a set of
 * them is a bit mask. A fact about a message or a collective refers to the latest call.
 */
#ifndef EXPECT_H
#define EXPECT_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define HAS_MPI_4_CALLS 1
#endif

enum { NO_ROOT = -1 };

static int rank, size;
static int recording = 1;
static __thread FILE *facts;
static __thread const char *latest_call;
static __thread int latest_line;

static inline void check_at(int holds, const char *what, int line) {
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: not true: %s\n", rank, line, what);
        exit(1);
    }
}

static inline void open_facts(int thread) {
    char path[64];
    snprintf(path, sizeof path, "expected.%d.%d", rank, thread);
    facts = fopen(path, "w");
    check_at(facts != NULL, path, __LINE__);
    setvbuf(facts, NULL, _IOLBF, BUFSIZ);
}

static inline void called(const char *name, int line) {
    latest_call = name;
    latest_line = line;
    if (recording) {
        fprintf(facts, "call %s %d\n", name, line);
    }
}

#define CHECK(condition) check_at(condition, #condition, __LINE__)
/* Calls MPI_name, and gives its result. */
#define TRY(name, ...) (called("MPI_" #name, __LINE__), MPI_##name(__VA_ARGS__))
/* Calls MPI_name, which must succeed. */
#define MPI(name, ...) check_at(TRY(name, __VA_ARGS__) == MPI_SUCCESS, #name, __LINE__)
#define START() (MPI_Init(NULL, NULL), started("MPI_Init", __LINE__))
#define FINISH() (called("MPI_Finalize", __LINE__), MPI_Finalize())

static inline void started(const char *name, int line) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    open_facts(0);
    called(name, line);
}

static inline int everyone(void) { return (1 << size) - 1; }

/* The latest call posted this message. */
static inline void sent(int to, int tag, long bytes) {
    if (recording) {
        fprintf(facts, "send %d %d %ld %d\n", to, tag, bytes, latest_line);
    }
}

/* The latest call completed the receive of this message. */
static inline void received(int from, int tag, long bytes) {
    if (recording) {
        fprintf(facts, "receive %d %d %ld %d\n", from, tag, bytes, latest_line);
    }
}

/* This rank took part in a collective of this name. */
static inline void met_in(const char *name, int members, int root, long out, long in) {
    if (recording) {
        fprintf(facts, "meet %s %d %d %ld %ld\n", name, members, root, out, in);
    }
}

/* The latest call was a collective, or started one. */
static inline void met(int members, int root, long out, long in) {
    met_in(latest_call, members, root, out, in);
}

/* The latest call was a "put" or a "get". */
static inline void accessed(const char *kind, int target, long bytes) {
    fprintf(facts, "%s %s %d %ld\n", kind, latest_call, target, bytes);
}

#define BARRIER() (MPI(Barrier, MPI_COMM_WORLD), met(everyone(), NO_ROOT, 0, 0))
#define SEND(bytes, to, tag)                                                                       \
    (MPI(Send, zeroes(), bytes, MPI_BYTE, to, tag, WORLD), sent(to, tag, bytes))
#define RECV(bytes, from, tag)                                                                     \
    (MPI(Recv, room(0), ROOM, MPI_BYTE, from, tag, WORLD, MPI_STATUS_IGNORE),                      \
     received(from, tag, bytes))
#define WORLD MPI_COMM_WORLD

enum { ROOM = 1 << 12, ROOMS = 128 };

/* Hides MPICH's constant from GCC 12, which takes it for an array of no items. */
static inline MPI_Status *no_statuses(void) { return MPI_STATUSES_IGNORE; }

/* ROOM bytes to send. */
static inline const void *zeroes(void) {
    static const double memory[ROOM / sizeof(double)] = {0};
    return memory;
}

/* One of ROOMS places to receive ROOM bytes in. */
static inline void *room(int index) {
    static double memory[ROOMS * ROOM / sizeof(double)] = {0};
    return (char *)memory + index * ROOM;
}

#endif
