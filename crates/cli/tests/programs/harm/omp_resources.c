/* What an OpenMP program can notice of its processors, its memory and its stack. */
#define _GNU_SOURCE
#include "../openmp/scenarios.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int processors(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return CPU_COUNT(&set);
}

static void pinned(void) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
#pragma omp parallel num_threads(3) reduction(+ : steps)
    steps += processors();
    if (fork() == 0) {
        _exit(processors());
    }
    int status;
    wait(&status);
    steps += WEXITSTATUS(status);
}

static void many_locks(void) {
    enum { COUNT = 3000000 };
    static omp_lock_t locks[COUNT];
    for (int i = 0; i < COUNT; i++) {
        omp_init_lock(&locks[i]);
    }
    for (int i = 0; i < COUNT; i += 30) {
        omp_set_lock(&locks[i]);
    }
    for (int i = 0; i < COUNT; i += 30) {
        omp_unset_lock(&locks[i]);
        step();
    }
}

/* A worker that has not called malloc has no arena. */
static void address_space(void) {
#pragma omp parallel num_threads(16)
    {
        /* Workers come first, so it is they who meet each new site. */
        if (omp_get_thread_num() == 0) {
            nap();
        }
#pragma omp critical
        step();
#pragma omp barrier
    }
    void *volatile block = malloc(1700u << 20);
    steps += 100 * (block != NULL);
    free(block);
}

/* It takes all the memory that it can get, and then meets new constructs. */
static void exhaustion(void) {
#pragma omp parallel num_threads(2)
    step();
    static void *volatile blocks[4096];
    for (size_t count = 0, size = 1u << 30; size >= 4096 && count < 4096;) {
        // cppcheck-suppress invalidFunctionArg
        blocks[count] = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        size >>= blocks[count++] == MAP_FAILED;
    }
    static omp_lock_t locks[200];
    for (int i = 0; i < 200; i++) {
        omp_init_lock(&locks[i]);
        omp_set_lock(&locks[i]);
        step();
    }
}

static void descend(int depth) {
    if (depth > 0) {
#pragma omp taskgroup
#pragma omp task if (depth % 2)
        descend(depth - 1);
        step();
    }
}

static void deep_groups(void) {
#pragma omp parallel num_threads(1)
    descend(14000);
}

static void nest(int depth) {
    if (depth > 0) {
#pragma omp parallel num_threads(1)
        nest(depth - 1);
        step();
    }
}

static void deep_regions(void) { nest(15000); }

MAIN(SCENARIO(pinned), SCENARIO(many_locks), SCENARIO(address_space), SCENARIO(exhaustion),
     SCENARIO(deep_groups), SCENARIO(deep_regions))
