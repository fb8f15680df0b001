/* Taskloops of many shapes. Prints how many tasks ran, as the tasks themselves count. */
#include <stdio.h>

#define PRAGMA(text) _Pragma(#text)
#define LOOP(type, from, test, to, step, clauses)                                                  \
    PRAGMA(omp taskloop firstprivate(seen) shared(tasks) clauses)                                  \
    for (type i = from; i test to; i += step) {                                                    \
        __atomic_fetch_add(&tasks, seen++ == 0, __ATOMIC_RELAXED);                                 \
    }
#define LOOPS(clauses)                                                                             \
    LOOP(long, -7, <, n - 7, 1, clauses)                                                           \
    LOOP(long, n - 7, >, -7, -3, clauses)                                                          \
    LOOP(unsigned long long, big, <, big + n, 2, clauses)                                          \
    LOOP(unsigned long long, big + n, >, big, -1, clauses)

unsigned long long big = (1ULL << 63) - 5;

int main(void) {
    long tasks = 0;
#pragma omp parallel num_threads(3) shared(tasks)
#pragma omp single
    for (long n = 0; n < 40; n += 1 + n / 8) {
        int seen = 0;
        LOOPS()
        for (int k = 1; k < 8; k += 3) {
            LOOPS(num_tasks(k))
            LOOPS(grainsize(k) nogroup)
            LOOPS(grainsize(strict : k))
        }
    }
    printf("%ld\n", tasks);
    return 0;
}
