/* omp_regions COUNT: runs COUNT empty parallel regions. Prints the nanoseconds that one took: on
 * average, and in the median burst, which a busy machine disturbs less. */
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

#define BURST 100

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    long bursts = argc < 2 ? 0 : atol(argv[1]) / BURST;
    double *times = calloc(bursts + 1, sizeof *times), total = 0;
    if (!times) {
        return 1;
    }
    /* The first burst starts the threads, and is overwritten. */
    for (long burst = -1; burst < bursts; burst++) {
        uint64_t began = nanoseconds(CLOCK_MONOTONIC);
        for (int region = 0; region < BURST; region++) {
#pragma omp parallel
            __asm__ volatile("");
        }
        double time = (double)(nanoseconds(CLOCK_MONOTONIC) - began) / BURST;
        times[burst < 0 ? 0 : burst] = time;
        total += burst < 0 ? 0 : time;
    }
    qsort(times, bursts, sizeof *times, compare);
    printf("%.2f %.2f\n", total / (double)bursts, times[bursts / 2]);
    free(times);
    return 0;
}
