/* Every kind of task and of dependence. */
#include "scenarios.h"

static void kinds(void) {
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < 2000; i++) {
#pragma omp task untied
            {
#pragma omp task /* its child */
                step();
#pragma omp taskyield
#pragma omp taskwait
                step();
            }
        }
#pragma omp task if (0) /* undeferred */
        step();
#pragma omp task final(1)
        {
#pragma omp task /* included */
            step();
        }
    }
}

static void loops(void) {
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskloop num_tasks(500)
        for (int i = 0; i < 1000; i++) {
            /* Slow enough for other threads to take over parts of the loop. */
            usleep(20);
            step();
        }
#pragma omp task /* around a loop */
#pragma omp taskloop grainsize(4)
        for (int i = 0; i < 1200; i++) {
            step();
        }
    }
}

static void groups(void) {
#pragma omp parallel
#pragma omp single
    {
#pragma omp task /* before the group */
        step();
#pragma omp taskgroup
        {
#pragma omp task /* in the group */
            {
#pragma omp task /* deep in the group */
                step();
            }
        }
        step();
    }
}

static void cancelled(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    {
#pragma omp task depend(out : steps) /* cancels */
        {
#pragma omp cancel taskgroup
        }
        for (int i = 0; i < 9; i++) {
#pragma omp task depend(in : steps) /* discarded */
            step();
        }
    }
}

int x, y;

/* Each task has ended before the next is made, so the runtime itself sees no dependence. */
static void dependences(void) {
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : x, y) /* writer */
        step();
        for (int i = 0; i < 3; i++) {
            nap();
#pragma omp task depend(in : x, y) /* reader */
            step();
        }
        for (int i = 0; i < 2; i++) {
            nap();
#pragma omp task depend(mutexinoutset : x) /* exclusive */
            step();
        }
#pragma omp task depend(in : x) depend(out : x) if (0) /* at once */
        step();
        omp_depend_t object;
#pragma omp depobj(object) depend(inout : x)
#pragma omp task depend(depobj : object) /* by object */
        step();
#pragma omp taskwait depend(in : x)
#pragma omp task /* free */
        step();
    }
}

MAIN(SCENARIO(kinds), SCENARIO(loops), SCENARIO(groups), SCENARIO(cancelled), SCENARIO(dependences))
