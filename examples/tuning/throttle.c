/* Throttles 32 workers that fight over one spin lock. With a CAP it keeps the power beneath that
 * many watts instead, or where there is no powercap, the number of workers that are busy.
 *
 *     cc -O2 -pthread throttle.c -o throttle $(weftline config --cflags --libs)
 *     weftline run -- ./throttle [ITEMS [CAP]] && weftline summary */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <weftline_policy.h>

#define WORKERS 32

static weftline_throttle_t *throttle;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static atomic_long left, busy;
static long total;

static void compute(int steps) {
    volatile double value = 1;
    while (steps-- > 0)
        value = value * 0.5 + 1;
}

static void *work(void *unused) {
    const uint32_t load = weftline_counter("busy", "workers");
    for (long item; (item = left--) > 0;) {
        weftline_throttle_enter(throttle);
        weftline_count(load, ++busy);
        compute(4000);
        while (atomic_flag_test_and_set(&lock)) {
        }
        compute(2000);
        total += item;
        atomic_flag_clear(&lock);
        busy--;
        weftline_throttle_leave(throttle);
    }
    return unused;
}

int main(int argc, char **argv) {
    left = argc > 1 ? atol(argv[1]) : 200000;
    const weftline_plan_t plan = {.name = "lock", .counter = "busy"};
    throttle = weftline_throttle(&plan, WORKERS, argc > 2 ? atof(argv[2]) : 0);

    const uint64_t began = weftline_now();
    pthread_t workers[WORKERS];
    for (int worker = 0; worker < WORKERS; worker++)
        pthread_create(&workers[worker], NULL, work, NULL);
    for (int worker = 0; worker < WORKERS; worker++)
        pthread_join(workers[worker], NULL);
    printf("%f s, and the items add up to %ld\n", (weftline_now() - began) / 1e9, total);
}
