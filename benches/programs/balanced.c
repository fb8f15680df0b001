/* `balanced STEPS ITEMS` has two even loops, so that no tuning can gain. It prints its seconds. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    const int steps = atoi(argv[1]), count = atoi(argv[2]);
    double *old = malloc(2 * sizeof *old * count), sum = 0;
    if (!old)
        return 1;
    double *new = old + count;
    for (int i = 0; i < count; i++)
        old[i] = new[i] = i % 97 / 97.0;
    const double began = omp_get_wtime();
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for schedule(runtime)
        for (int i = 1; i < count - 1; i++) {
            double value = 0.25 * old[i - 1] + 0.5 * old[i] + 0.25 * old[i + 1];
            for (int k = 0; k < 8; k++)
                value = value * 0.999 + 0.0005;
            new[i] = value;
        }
        sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (int i = 0; i < count; i++) {
            old[i] = new[i];
            sum += new[i] * new[i];
        }
    }
    printf("%f %f\n", omp_get_wtime() - began, sum);
    free(old);
}
