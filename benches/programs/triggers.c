/* Prints the nanoseconds of a clock read, and of three events: a task's start and stop, a counter's
 * value, and a custom event. With an argument, an empty policy runs on each. */
#include <stdio.h>
#include <weftline_policy.h>

#include "clock.h"

#define TIMES 3000000

static int nothing(const weftline_event_t *event, void *data) {
    (void)event, (void)data;
    return WEFTLINE_KEEP;
}

#define EACH(statement)                                                                            \
    do {                                                                                           \
        const uint64_t began = nanoseconds(CLOCK_THREAD_CPUTIME_ID);                               \
        for (long turn = 0; turn < TIMES; turn++)                                                  \
            statement;                                                                             \
        printf("%f ", (double)(nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began) / TIMES);             \
    } while (0)

static void run_task(uint32_t type) {
    const weftline_task_t task = weftline_task_create(type, 0);
    weftline_task_start(task);
    weftline_task_stop(task);
}

int main(int argc, char **argv) {
    const uint32_t type = WEFTLINE_REGION("task"), counter = weftline_counter("counter", "");
    const uint32_t event = weftline_event(argv[0]);
    if (argc > 1) {
        weftline_policy_on("empty", WEFTLINE_ON_TASK_START | WEFTLINE_ON_COUNT | WEFTLINE_ON_CUSTOM,
                           nothing, NULL);
    }
    volatile uint64_t time;
    EACH(time = ticks());
    EACH(run_task(type));
    EACH(weftline_count(counter, 1));
    EACH(weftline_trigger(event, 1, NULL));
    return puts("") < 0 || time == 0;
}
