/* sampled DEPTH: computes in 100,000 equal steps beneath DEPTH calls. Prints the seconds that they
 * took, and their mean over their median. That is the time that interruptions added, whatever
 * the processor's speed was meanwhile. */
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

#define STEPS 100000
#define GROUP 1000

static int compare(const void *a, const void *b) {
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static long lengths[STEPS];

__attribute__((noinline)) static long compute(long depth) {
    if (depth > 0) {
        volatile long result = compute(depth - 1);
        return result;
    }
    uint64_t value = 3, last = nanoseconds(CLOCK_MONOTONIC);
    for (int step = 0; step < STEPS; step++) {
        for (int round = 0; round < 15000; round++) {
            __asm__ volatile("" : "+r"(value));
            value *= value;
        }
        uint64_t now = nanoseconds(CLOCK_MONOTONIC);
        lengths[step] = (long)(now - last);
        last = now;
    }
    return (long)value;
}

int main(int argc, char **argv) {
    compute(argc > 1 ? atol(argv[1]) : 0);
    double all = 0, usual = 0;
    for (int step = 0; step < STEPS; step++) {
        all += (double)lengths[step];
    }
    for (int first = 0; first < STEPS; first += GROUP) {
        qsort(lengths + first, GROUP, sizeof *lengths, compare);
        usual += (double)lengths[first + GROUP / 2] * GROUP;
    }
    printf("%.6f %.6f\n", all / 1e9, all / usual);
    return 0;
}
