/* Undeferred tasks with many mutexinoutset clauses, which LLVM's runtime misreports to a tool. */
#include <stdio.h>

int cells[64];

int main(void) {
    int count = 0;
#pragma omp parallel
#pragma omp single
    for (int round = 0; round < 200; round++) {
#pragma omp task depend(iterator(i = 0 : 1 + round % 64), mutexinoutset : cells[i]) if (0)
#pragma omp atomic
        count++;
    }
    printf("%d\n", count);
    return 0;
}
