/* A recursive task tree: sums a range by halving it, with a task for each half.
 *
 *     cc -O2 -g -fopenmp tree.c -o tree -lm
 *     weftline run -- ./tree 10
 *
 * A tree of depth D has 2^(D+1) - 2 tasks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Later terms take more steps, so the halves are uneven and threads steal. */
static double term(long index, long count) {
    double sum = 0;
    for (long step = 0; step < 2000 + 20000 * index / count; step++) {
        sum += 1 / sqrt((double)(index + step + 1));
    }
    return sum;
}

static double sum(long first, int depth, long count) {
    if (depth == 0) {
        return term(first, count);
    }
    double left = 0, right = 0;
#pragma omp task shared(left)
    left = sum(first, depth - 1, count);
#pragma omp task shared(right)
    right = sum(first + (1L << (depth - 1)), depth - 1, count);
#pragma omp taskwait
    return left + right;
}

int main(int argc, char **argv) {
    int depth = argc > 1 ? atoi(argv[1]) : 10;
    if (depth < 0 || depth > 30) {
        fprintf(stderr, "usage: tree [DEPTH from 0 to 30]\n");
        return 2;
    }
    double total = 0;
#pragma omp parallel
#pragma omp single
    total = sum(0, depth, 1L << depth);
    printf("%.6f\n", total);
    return 0;
}
