/* A task that is complete only when another thread fulfils its event. */
#include "scenarios.h"

int detach(void) {
    int ready = 0, seen = -1;
    omp_event_handle_t event = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task detach(event) depend(out : ready)
        step();
#pragma omp task depend(in : ready) shared(ready, seen)
        seen = ready;
#pragma omp taskwait
    } else {
        await_steps(1);
        nap();
        ready = 1;
        omp_fulfill_event(event);
    }
    return seen;
}

int main(void) {
    printf("%d\n", detach());
    return 0;
}
