/* Reduces values over the ranks, and tunes with them, with no thread support but
 * MPI_THREAD_FUNNELED. */
#include <math.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <weftline_policy.h>

static int rank, size;
static atomic_long bytes, collectives;
static _Atomic double reduced_sum;

static void check(int holds, int line) {
    if (!holds) {
        printf("line %d\n", line);
        fflush(stdout);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}
#define CHECK(holds) check(holds, __LINE__)

static int note(const weftline_event_t *event, void *unused) {
    (void)unused;
    collectives += event->kind == WEFTLINE_ON_COLLECTIVE;
    if (event->tag == 7 && event->peer == (rank == 0))
        bytes += (long)event->value;
    return WEFTLINE_KEEP;
}

static int offer(const weftline_event_t *event, void *view) {
    const double own = rank + 1;
    weftline_reduced_t all;
    if (event && weftline_global_exchange(view, &own, &all))
        reduced_sum = all.sum;
    return WEFTLINE_KEEP;
}

/* Rank 0 offers its values and goes on, while the others wait for its message before they offer. */
static void without_blocking(void) {
    weftline_global_t *view = weftline_global(2);
    const double own[2] = {rank, -1.5};
    weftline_reduced_t all[2];
    int word = 0;
    if (rank == 0) {
        for (int turn = 0; turn < 100; turn++)
            CHECK(weftline_global_exchange(view, turn ? NULL : own, all) == 0);
        MPI_Send(&word, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    weftline_global_exchange(view, rank ? own : NULL, all);
    while (weftline_global_exchange(view, NULL, all) == 0) {
    }
    CHECK(all[0].ranks == (uint64_t)size && all[0].min == 0 && all[0].max == size - 1 &&
          all[1].sum == -1.5 * size);
    /* A round that only one rank begins does not hang MPI_Finalize. */
    if (rank == 1)
        weftline_global_exchange(view, own, all);
}

/* Each rank would like another value, and the worst of them is least in the middle. */
static double together(const char *name, uint32_t ranks) {
    const weftline_knob_t knob = {.name = "x", .start = 0, .min = 0, .max = 8};
    const weftline_plan_t plan = {.name = name, .knobs = &knob, .knob_count = 1, .ranks = ranks};
    weftline_tuning_t *tuning = weftline_tuning(&plan);
    double x[2] = {0, 0};
    for (double all[3] = {0, 0, 1}; all[2] != 0;) {
        const weftline_trial_t trial = weftline_tuning_begin(tuning, x);
        weftline_tuning_report(tuning, trial, 1 + fabs(x[0] - 3 - 4.0 * rank / (size - 1)));
        const double own[3] = {x[0], -x[0], !weftline_tuning_is_settled(tuning)};
        MPI_Allreduce(own, all, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        CHECK(ranks != WEFTLINE_LOCKSTEP || all[0] == -all[1]);
    }
    weftline_tuning_begin(tuning, x);
    return x[0];
}

int main(int argc, char **argv) {
    const int is_recorded = weftline_is_recording();
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    weftline_policy_on("messages", WEFTLINE_ON_SEND | WEFTLINE_ON_RECEIVE | WEFTLINE_ON_COLLECTIVE,
                       note, NULL);
    without_blocking();
    CHECK(together("loosely", WEFTLINE_TOGETHER) == 5 &&
          together("in step", WEFTLINE_LOCKSTEP) == 5);
    if (is_recorded) {
        /* The policy's thread may not call MPI, so the rounds move on inside these collectives. */
        weftline_policy_every("offer", 1000000, offer, weftline_global(1));
        for (int done = 0; !done;) {
            const int is_known = reduced_sum == size * (size + 1) / 2;
            MPI_Allreduce(&is_known, &done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        }
        CHECK(!weftline_is_recording() || (bytes == (rank < 2 ? 4 : 0) && collectives > 0));
    }
    return MPI_Finalize();
}
