/* Regions, worksharing, barriers and mutual exclusion. */
#include "scenarios.h"

#include <pthread.h>

static void sharing(void) {
    for (int round = 0; round < 3; round++) {
#pragma omp parallel /* the team */
        {
#pragma omp for schedule(static) /* the static loop */
            for (int i = 0; i < 10; i++) {
                step();
            }
#pragma omp for schedule(dynamic) /* the dynamic loop */
            for (int i = 0; i < 10; i++) {
                step();
            }
#pragma omp sections
            {
                step();
#pragma omp section
                step();
            }
#pragma omp single
            step();
            step();
#pragma omp barrier /* explicit */
            step();
        }
    }
#pragma omp parallel for schedule(dynamic) /* combined */
    for (int i = 0; i < 10; i++) {
        step();
    }
}

static void pauses(void) {
    for (int round = 0; round < 2; round++) {
#pragma omp parallel /* before a pause */
        if (omp_get_thread_num() == 0) {
            await_steps(2 * round + 2);
            nap();
        } else {
            step();
        }
        nap();
    }
}

static void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* outer */
    {
        step();
#pragma omp parallel num_threads(2) /* inner */
        step();
    }
}

static void exclusion(void) {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel
    {
        if (omp_get_thread_num() == 0) {
            omp_set_lock(&lock); /* the holder */
            step();
            await_steps(2);
            nap();
            omp_unset_lock(&lock);
        } else if (omp_get_thread_num() == 1) {
            await_steps(1);
            if (omp_test_lock(&lock)) {
                abort();
            }
            step();
            omp_set_lock(&lock); /* the waiter */
            omp_unset_lock(&lock);
        }
#pragma omp barrier
        omp_set_nest_lock(&nest); /* nested, first */
        omp_set_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
#pragma omp critical(named)
        nap();
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 5; i++) {
#pragma omp ordered
            step();
        }
    }
}

static void cancelled_loop(void) {
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for
        }
        step();
    }
}

/* The process ends with no word to the runtime, ten naps after its region. */
static void vanishing(void) {
#pragma omp parallel /* before the end */
    step();
    for (int i = 0; i < 10; i++) {
        nap();
    }
    _exit(0);
}

static void linger(void *unused) {
    (void)unused;
    pause();
}

/* The first region's workers are dismissed, and have not yet ended when the process does. */
static void dismissal(void) {
    pthread_key_t key;
    pthread_key_create(&key, linger);
#pragma omp parallel /* before the dismissal */
    if (omp_get_thread_num() > 1) {
        pthread_setspecific(key, &key);
    }
    for (int i = 0; i < 10; i++) {
        nap();
#pragma omp parallel num_threads(2)
        step();
    }
    _exit(0);
}

static void *late_region(void *unused) {
    nap();
#pragma omp parallel /* after main */
    step();
    printf("%d\n", steps);
    exit(0);
    return unused;
}

static void orphaned(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, late_region, NULL);
    pthread_exit(NULL);
}

MAIN(SCENARIO(sharing), SCENARIO(pauses), SCENARIO(nested), SCENARIO(exclusion),
     SCENARIO(cancelled_loop), SCENARIO(vanishing), SCENARIO(dismissal), SCENARIO(orphaned))
