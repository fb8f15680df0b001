/* The manual's examples in C, each with what it needs around it. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include <weftline_policy.h>

static int progress(const weftline_event_t *event, void *last) {
    weftline_times_t solve;
    weftline_read_times_since("solve", last, &solve);
    return solve.calls > 0 ? WEFTLINE_KEEP : WEFTLINE_DONE;
}

static void spans(void) {
#include <weftline.h>

    uint32_t solve = WEFTLINE_REGION("solve"); /* once: this takes a lock */
    uint32_t step = weftline_key("step");

    weftline_enter(solve);
    weftline_arg_int(step, 7);
    weftline_leave(solve);
}

static uint64_t *watch(void) {
    static weftline_times_t last;
    weftline_policy_every("progress", 1000000000, progress, &last);
    return &last.calls;
}

static void wait_for_children(void) {}

static void tasks(weftline_task_t input) {
    uint32_t solve = WEFTLINE_REGION("solve");

    weftline_task_t task = weftline_task_create(solve, 0); /* 0: the running task is its parent */
    weftline_task_depend(task, input);

    weftline_task_start(task); /* on a worker */
    weftline_task_yield(task);
    weftline_task_resume(task); /* on any thread */
    weftline_task_stop(task);

    weftline_join_begin(); /* in the parent */
    wait_for_children();
    weftline_join_end(WEFTLINE_CHILDREN);
}

static weftline_times_t statistics(void) {
    weftline_times_t solve;
    if (weftline_read_times("solve", &solve))
        printf("%" PRIu64 " calls, %" PRIu64 " ns\n", solve.calls, solve.inclusive_ns);
    return solve;
}

static void rebalance_soon(void) { puts("uneven"); }

static void global_view(weftline_times_t solve) {
    weftline_global_t *view = weftline_global(1); /* on every rank, after MPI_Init */

    double own = solve.inclusive_ns;
    weftline_reduced_t all;
    if (weftline_global_exchange(view, &own, &all) && all.max > 2 * all.min)
        rebalance_soon();
    while (!weftline_global_exchange(view, NULL, &all)) {
    }
    printf("%" PRIu64 " ranks\n", all.ranks);
}

static int blame(void) {
    int a, b, c;
    a = 2;
    b = 3;         // one sample
    if (a < b)     // one sample
        a = b + 1; // one sample
    c = a + b;     // one sample
    return c;
}

/* Says how many calls the policy has seen after two periods, with one call in each. */
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const volatile uint64_t *seen = watch();
    for (uint64_t period = 1; period <= 2; period++) {
        spans();
        for (int naps = 0; naps < 1000 && *seen < period; naps++)
            usleep(10000);
    }
    printf("seen %" PRIu64 ", c is %d\n", *seen, blame());
    const weftline_task_t input = weftline_task_create(WEFTLINE_REGION("input"), 0);
    weftline_task_start(input);
    weftline_task_stop(input);
    tasks(input);
    global_view(statistics());
    return MPI_Finalize();
}
