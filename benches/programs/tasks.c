/* `tasks SHAPE COUNT` records about that many tasks through the API.
 *
 * loop:  takes turns at three bare clock reads and at create, start and stop. Prints the mean CPU
 *        nanoseconds of each.
 * queue: creates batches of tasks of four types, and runs them for random lengths.
 * tree:  the same tasks as a binary tree, in which each parent joins its children. */
#include "clock.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weftline.h>

enum { TURNS = 20, TYPES = 4, MAX_BATCH = 64, MAX_SPINS = 1000 };

static uint32_t types[TYPES];

static void loop(long count) {
    uint64_t bare_ns = 0, recorded_ns = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        for (long i = count / TURNS; i > 0; i--) {
            uint64_t first = ticks();
            uint64_t second = ticks();
            uint64_t third = ticks();
            __asm__ volatile("" : : "r"(first), "r"(second), "r"(third));
        }
        uint64_t middle = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        for (long i = count / TURNS; i > 0; i--) {
            weftline_task_t task = weftline_task_create(types[0], 0);
            weftline_task_start(task);
            weftline_task_stop(task);
        }
        recorded_ns += nanoseconds(CLOCK_THREAD_CPUTIME_ID) - middle;
        bare_ns += middle - start;
    }
    printf("%f %f\n", (double)bare_ns / (double)count, (double)recorded_ns / (double)count);
}

static void work(void) {
    for (int spins = rand() % MAX_SPINS; spins > 0; spins--)
        __asm__ volatile("");
}

static void queue(long count) {
    weftline_task_t batch[MAX_BATCH];
    while (count > 0) {
        int size = 1 + rand() % MAX_BATCH;
        for (int i = 0; i < size; i++)
            batch[i] = weftline_task_create(types[rand() % TYPES], 0);
        for (int i = 0; i < size; i++) {
            weftline_task_start(batch[i]);
            work();
            weftline_task_stop(batch[i]);
        }
        count -= size;
    }
}

static void tree(long count) {
    work();
    if (count < 2)
        return;
    weftline_task_t children[2];
    for (int i = 0; i < 2; i++)
        children[i] = weftline_task_create(types[i], 0);
    weftline_join_begin();
    for (int i = 0; i < 2; i++) {
        weftline_task_start(children[i]);
        /* Both halves stay even, so that no task is left over. */
        tree(((count - 2) / 2 + i) / 2 * 2);
        weftline_task_stop(children[i]);
    }
    weftline_join_end(WEFTLINE_CHILDREN);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    const char *names[TYPES] = {"a", "b", "c", "d"};
    for (int i = 0; i < TYPES; i++)
        types[i] = WEFTLINE_REGION(names[i]);
    long count = atol(argv[2]);
    if (strcmp(argv[1], "loop") == 0)
        loop(count);
    else if (strcmp(argv[1], "queue") == 0)
        queue(count);
    else
        tree(count);
    return 0;
}
