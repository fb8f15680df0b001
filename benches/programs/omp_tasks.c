/* omp_tasks COUNT STEPS: the threads spawn and run COUNT tasks, each of STEPS dependent
 * multiplications. Prints the nanoseconds of one thread's time that a task took: on average, and in
 * the median burst, which a busy machine disturbs less. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

/* Few enough for the runtime to queue them all, and run none at once. */
#define BURST 50

static void work(long steps) {
    uint64_t value = 3;
    for (long step = 0; step < steps; step++) {
        __asm__ volatile("" : "+r"(value));
        value *= value;
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        return 2;
    }
    long bursts = atol(argv[1]) / BURST / omp_get_max_threads(), steps = atol(argv[2]);
    double *times = calloc(bursts, sizeof *times);
    if (!times) {
        return 1;
    }
    uint64_t began = 0;
#pragma omp parallel
    {
#pragma omp single
        began = nanoseconds(CLOCK_MONOTONIC);
        uint64_t last = began;
        for (long burst = 0; burst < bursts; burst++) {
            for (int task = 0; task < BURST; task++) {
#pragma omp task
                work(steps);
            }
#pragma omp taskwait
            if (omp_get_thread_num() == 0) {
                uint64_t now = nanoseconds(CLOCK_MONOTONIC);
                times[burst] = (double)(now - last);
                last = now;
            }
        }
    }
    double mean = (double)(nanoseconds(CLOCK_MONOTONIC) - began) / (double)bursts;
    qsort(times, bursts, sizeof *times, compare);
    printf("%.2f %.2f\n", mean / BURST, times[bursts / 2] / BURST);
    free(times);
    return 0;
}
