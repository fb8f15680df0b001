/* `paths CALLS DEPTH paths|sites`: makes an MPI call that does nothing, so many frames beneath
 * main, and prints the nanoseconds of each in the fastest of many batches. It takes turns between
 * two paths.
 *
 * With `sites` it first calls `clone` to share its memory, after which the recorder finds no paths.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

enum { BATCH = 2000 };

__attribute__((noinline)) static double descend(int depth) {
    volatile double result;
    if (depth > 1) {
        result = descend(depth - 1);
    } else {
        uint64_t start = nanoseconds(CLOCK_MONOTONIC);
        for (int i = 0; i < BATCH; i++)
            MPI_Waitall(0, 0, 0);
        result = (double)(nanoseconds(CLOCK_MONOTONIC) - start) / BATCH;
    }
    return result;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    /* With no function and no stack, the call fails at once. */
    if (strcmp(argv[3], "sites") == 0)
        clone(0, 0, CLONE_VM, 0);
    long calls = atol(argv[1]);
    double first = 1e9, second = 1e9;
    for (long i = 0; i < calls; i += 2 * BATCH) {
        double one = descend(atoi(argv[2])), other = descend(atoi(argv[2]));
        first = one < first ? one : first;
        second = other < second ? other : second;
    }
    printf("%f\n", (first + second) / 2);
    return MPI_Finalize();
}
