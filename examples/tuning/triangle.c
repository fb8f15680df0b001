/* Knows nothing of Weftline. Its first region's rows grow in length, and its second is too short
 * for a team.
 *
 *     cc -O2 -g -fopenmp triangle.c -o triangle
 *     weftline run --policy openmp.toml -- ./triangle [ROUNDS] && weftline summary */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define ROWS 1200

static long sums[ROWS];

int main(int argc, char **argv) {
    const long rounds = argc > 1 ? atol(argv[1]) : 1000;
    const double began = omp_get_wtime();
    long total = 0;
    for (long round = 0; round < rounds; round++) {
#pragma omp parallel for schedule(runtime)
        for (int row = 0; row < ROWS; row++) {
            volatile long sum = 0;
            for (int column = 0; column < row; column++)
                sum += column % 3;
            sums[row] = sum;
        }
        for (int part = 0; part < ROWS; part += 12) {
#pragma omp parallel for reduction(+ : total)
            for (int row = part; row < part + 12; row++)
                total += sums[row];
        }
    }
    printf("%f s, and a round adds up to %ld\n", omp_get_wtime() - began,
           rounds ? total / rounds : 0);
}
