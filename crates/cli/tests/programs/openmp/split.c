/* A region as GCC compiled it before 4.9. */
#include <stdio.h>

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

__attribute__((noinline)) static void body(void *count) {
    __atomic_fetch_add((int *)count, 1, __ATOMIC_RELAXED);
}

int main(void) {
    int count = 0;
    for (int round = 0; round < 2; round++) {
        GOMP_parallel_start(body, &count, 3);
        body(&count);
        GOMP_parallel_end();
    }
    printf("%d\n", count);
    return 0;
}
