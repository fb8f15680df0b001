/* Runs a small graph of tasks in a fixed order, one step at a time, on two workers.
 *
 *   plan ─spawns▶ left, right, merge, cancelled, and LEAVES of leaf
 *   left, right ─▶ merge
 *
 * The main thread's join awaits plan and all its descendants, and runs the leaves meanwhile. With
 * an argument, each leaf also depends on the one before it. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <weftline.h>

enum { LEAVES = 300, STEP_US = 30000 };

static weftline_task_t plan, left, right, merge, leaves[LEAVES];
static pthread_barrier_t step;
static int chained;

static void run(weftline_task_t task) {
    weftline_task_start(task);
    usleep(STEP_US);
    weftline_task_stop(task);
}

static void run_plan(void) {
    weftline_task_start(plan);
    left = weftline_task_create(WEFTLINE_REGION("left"), 0);
    right = weftline_task_create(WEFTLINE_REGION("right"), 0);
    merge = weftline_task_create(WEFTLINE_REGION("merge"), 0);
    weftline_task_depend(merge, left);
    weftline_task_depend(merge, right);
    weftline_task_finish(weftline_task_create(WEFTLINE_REGION("<b>cancelled</b>"), 0));
    for (int i = 0; i < LEAVES; i++) {
        leaves[i] = weftline_task_create(WEFTLINE_REGION("leaf"), 0);
        if (chained && i > 0)
            weftline_task_depend(leaves[i], leaves[i - 1]);
    }
    usleep(STEP_US);
    weftline_task_stop(plan);
}

static void *first(void *unused) {
    weftline_thread_name("first");
    weftline_worker();
    run_plan();
    run(left);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    weftline_task_start(merge);
    usleep(STEP_US);
    weftline_task_yield(merge);
    pthread_barrier_wait(&step);
    return unused;
}

static void *second(void *unused) {
    weftline_thread_name("second");
    weftline_worker();
    pthread_barrier_wait(&step);
    run(right);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    uint32_t write = WEFTLINE_REGION("write");
    weftline_task_resume(merge);
    weftline_enter(write);
    usleep(STEP_US);
    weftline_leave(write);
    weftline_task_stop(merge);
    return unused;
}

int main(int argc, char **argv) {
    chained = argc > 1 && atoi(argv[1]);
    weftline_thread_name("main");
    pthread_barrier_init(&step, NULL, 2);
    uint32_t finish = WEFTLINE_REGION("finish");
    weftline_waits(finish);
    weftline_group_begin();
    plan = weftline_task_create(WEFTLINE_REGION("plan"), 0);
    pthread_t workers[2];
    pthread_create(&workers[0], NULL, first, NULL);
    pthread_create(&workers[1], NULL, second, NULL);
    weftline_join_begin_as(finish);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    for (int i = 0; i < LEAVES; i++) {
        weftline_task_start(leaves[i]);
        usleep(50);
        weftline_task_stop(leaves[i]);
    }
    weftline_join_end(WEFTLINE_GROUP);
    return 0;
}
