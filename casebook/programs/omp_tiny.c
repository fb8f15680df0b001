// Integrates with tasks. The argument is the number of intervals in a task.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double integrate(long first, long last, long grain) {
    double left = 0, right = 0;
    if (last - first <= grain) {
        for (long i = first; i < last; i++)
            left += sqrt(i * 1e-7);
        return left;
    }
#pragma omp task shared(left)
    left = integrate(first, (first + last) / 2, grain);
#pragma omp task shared(right)
    right = integrate((first + last) / 2, last, grain);
#pragma omp taskwait
    return left + right;
}

int main(int argc, char **argv) {
    long grain = argc > 1 ? atol(argv[1]) : 128;
#pragma omp parallel
#pragma omp single
    printf("%g\n", integrate(0, 1L << 27, grain));
}
