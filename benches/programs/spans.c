/* `spans THREADS PAIRS`: each thread takes turns at pairs of bare clock reads and at enter and
 * leave. Prints the mean CPU nanoseconds of each kind of pair, and the KiB that the process held
 * by at most. */
#include "clock.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <weftline.h>

enum { TURNS = 20, MAX_THREADS = 64 };

static long pairs;
static uint64_t bare_ns, recorded_ns;

static void *measure(void *unused) {
    uint32_t region = WEFTLINE_REGION("span");
    for (int turn = 0; turn < TURNS; turn++) {
        uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        for (long i = pairs / TURNS; i > 0; i--) {
            uint64_t first = ticks();
            uint64_t second = ticks();
            __asm__ volatile("" : : "r"(first), "r"(second));
        }
        uint64_t middle = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        for (long i = pairs / TURNS; i > 0; i--) {
            weftline_enter(region);
            weftline_leave(region);
        }
        uint64_t end = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        __atomic_fetch_add(&bare_ns, middle - start, __ATOMIC_RELAXED);
        __atomic_fetch_add(&recorded_ns, end - middle, __ATOMIC_RELAXED);
    }
    return unused;
}

static long peak_kib(void) {
    long peak = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    if (status == NULL)
        exit(1);
    while (fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %ld", &peak) != 1)
        continue;
    fclose(status);
    return peak;
}

int main(int argc, char **argv) {
    int threads = argc == 3 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    pairs = atol(argv[2]);
    pthread_t workers[MAX_THREADS];
    for (int i = 0; i < threads; i++)
        pthread_create(&workers[i], NULL, measure, NULL);
    for (int i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    double all = (double)pairs * threads;
    printf("%f %f %ld\n", (double)bare_ns / all, (double)recorded_ns / all, peak_kib());
    return 0;
}
