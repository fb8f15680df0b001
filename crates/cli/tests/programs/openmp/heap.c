/* Prints how much of the C library's heap is in use when the program begins. */
#include <malloc.h>
#include <stdio.h>

int main(void) {
    size_t before = mallinfo2().uordblks;
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("%zu %d\n", before, threads);
    return 0;
}
