/* Work of a known length. */
#include <time.h>

#define UNIT_NS 100000000L

static inline long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Returns x after so many units of computing. Time that a host takes away does not count. */
static inline double slow(double x, long units) {
    for (long left = units * UNIT_NS, last = cpu_ns(); left > 0;) {
        for (int step = 0; step < 50000; step++) {
            x = x * 0.25 + x * 0.75;
            __asm__ volatile("" : "+r"(step));
        }
        long now = cpu_ns();
        left -= now - last < 1000000 ? now - last : 1000000;
        last = now;
    }
    return x;
}
