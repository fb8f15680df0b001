/* Each macro chooses something that only GCC's runtime does as GCC means it. All print 45. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    int sum = 0;
#if defined(TARGET)
#pragma omp target map(tofrom : sum)
    sum = 45;
#elif defined(SCAN)
    int sums[10];
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < 10; i++) {
        sum += i;
#pragma omp scan inclusive(sum)
        sums[i] = sum;
    }
    sum = sums[9];
#elif defined(ALLOCATOR)
    int *cell = omp_alloc(sizeof *cell, omp_default_mem_alloc);
    sum = *cell = 45;
    omp_free(cell, omp_default_mem_alloc);
#elif defined(DOACROSS)
#pragma omp parallel for ordered(1)
    for (int i = 0; i < 10; i++) {
#pragma omp ordered depend(sink : i - 1)
        sum += i;
#pragma omp ordered depend(source)
    }
#elif defined(CANCEL)
#pragma omp parallel num_threads(1)
    {
        sum = 45;
#pragma omp cancel parallel
    }
#elif defined(OPENACC)
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 0; i < 10; i++) {
        sum += i;
    }
#else
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 10; i++) {
        sum += i;
    }
#endif
    printf("%d\n", sum);
    return 0;
}
