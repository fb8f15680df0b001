/* For three threads. */
#include <omp.h>

#define CREW 3
#include "planted.h"

static omp_lock_t lock;

static void teams(void) {
#pragma omp parallel
    {
        if (is("uneven")) {
            WORK("uneven", load(omp_get_thread_num() == 1));
        } else if (is("loop")) {
#pragma omp for schedule(static) /* loop */
            for (int i = 0; i < 3; i++)
                nap(load(i == 2));
        } else if (is("compute")) {
            for (volatile int i = 0; i < 50000000; i++)
                ;
        } else {
            nap(USUAL_MS);
        }
        if (is("critical")) {
#pragma omp critical
            WORK("critical", planted * USUAL_MS / 2);
        } else if (is("lock")) {
            omp_set_lock(&lock);
            WORK("lock", planted * USUAL_MS / 2);
            omp_unset_lock(&lock);
        }
        if (!planted && (is("critical") || is("lock")))
            nap(USUAL_MS / 2);
        if (is("serial"))
            nap(extra(0));
    }
    if (is("serial"))
        WORK("serial", planted * USUAL_MS);
}

static void tasks(void) {
    int input = 0;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 3; i++) {
        if (is("straggler")) {
#pragma omp task /* straggler */
            nap(load(i == 1));
            continue;
        }
        if (i == 0) {
#pragma omp task depend(out : input) /* gate */
            nap(planted * USUAL_MS);
        }
#pragma omp task depend(in : input)
        nap(load(0) + input);
    }
}

static void tiny(void) {
#pragma omp parallel
    for (int i = 0; i < 200000; i++) {
#pragma omp task /* tiny */
        (void)omp_get_thread_num();
    }
}

int main(int argc, char **argv) {
    (void)argc;
    choose(argv);
    omp_init_lock(&lock);
    for (int round = 0; round < ROUNDS; round++)
        (is("tiny") ? tiny : is("straggler") || is("gate") ? tasks : teams)();
}
