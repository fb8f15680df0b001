/* The clock that the recorder reads, and the thread's CPU time. */
#ifndef BENCH_CLOCK_H
#define BENCH_CLOCK_H

#include <stdint.h>
#include <time.h>
#ifdef __x86_64__
#include <x86intrin.h>
#endif

static inline uint64_t nanoseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t ticks(void) {
#ifdef __x86_64__
    return __rdtsc();
#else
    return nanoseconds(CLOCK_MONOTONIC);
#endif
}

#endif
