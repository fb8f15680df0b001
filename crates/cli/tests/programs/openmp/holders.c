/* Thread 0 waits for what thread 1 holds. Thread 2 holds something else, which it releases just
 * after thread 1 has: a guess by time would take that for the cause. */
#include <omp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static omp_lock_t accounts[2];
static omp_nest_lock_t ledger;
static atomic_int is_held, is_asked, is_released;
static const char *kind;

static int is(const char *name) { return strcmp(kind, name) == 0; }

static void await(atomic_int *flag) {
    while (!*flag)
        usleep(100);
}

static void hold(int thread) {
    if (thread == 1) {
        is_held = 1;
        await(&is_asked);
        usleep(200000);
        is_released = 1;
    } else {
        usleep(100000);
    }
}

static void exclude(int thread) {
    if (is("lock")) {
        omp_set_lock(&accounts[1]);
        hold(thread);
        omp_unset_lock(&accounts[1]);
    } else if (is("nested")) {
        omp_set_nest_lock(&ledger);
        omp_set_nest_lock(&ledger);
        omp_unset_nest_lock(&ledger);
        hold(thread);
        omp_unset_nest_lock(&ledger);
    } else if (is("named")) {
#pragma omp critical(tally)
        hold(thread);
    } else {
#pragma omp critical
        hold(thread);
    }
}

static void ask(void) {
    await(&is_held);
    is_asked = 1;
    exclude(0);
}

static void meet(void) {
#pragma omp barrier
#pragma omp taskwait
}

int main(int argc, char **argv) {
    kind = argv[argc - 1];
    omp_init_lock(&accounts[0]);
    omp_init_lock(&accounts[1]);
    omp_init_nest_lock(&ledger);
#pragma omp parallel num_threads(3)
    {
        int thread = omp_get_thread_num();
        if (is("ordered")) {
#pragma omp for ordered schedule(static, 1)
            for (int i = 0; i < 2; i++) {
                if (i == 1) {
                    await(&is_held);
                    is_asked = 1;
                }
#pragma omp ordered
                hold(1 - i);
            }
        } else if (thread == 0) {
            ask();
        } else if (thread == 1) {
            exclude(1);
        } else {
            omp_set_lock(&accounts[0]);
            while (!is_released) {
            }
            omp_unset_lock(&accounts[0]);
        }
        meet();
    }
}
