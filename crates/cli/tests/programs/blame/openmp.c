/* Two threads do 12 units, and one of them waits for 2. A third thread does 2. */
#include <pthread.h>

#include "slow.h"

/* Only one release of clang can have omp.h installed. */
int omp_get_thread_num(void);

static volatile double sink;

__attribute__((noinline)) static void fill(double *out, long units) {
#pragma omp parallel for num_threads(2)
    for (int at = 0; at < 2; at++) {
        double each = slow(at, units);
        out[at] = each;
    }
}

static void *run(void *out) {
    *(double *)out = slow(3, 2);
    return 0;
}

int main(void) {
    double x[2], y[2], sum = 0, tasked = 0, alone = 0, threaded = 0;
    fill(x, 1);
    fill(y, 2);
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int at = 0; at < 2; at++) {
        sum += slow(at, 1);
    }
#pragma omp parallel num_threads(2)
    {
#pragma omp single
        for (int at = 0; at < 2; at++) {
#pragma omp task shared(tasked) firstprivate(at)
            {
                double part = slow(at, 1);
#pragma omp atomic
                tasked += part;
            }
        }
        if (omp_get_thread_num() == 1) {
            alone = slow(2, 2);
        }
    }
    pthread_t thread;
    pthread_create(&thread, 0, run, &threaded);
    pthread_join(thread, 0);
    sink = x[0] + y[0] + sum + tasked + alone + threaded;
    return 0;
}
