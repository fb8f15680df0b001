/* A PerfStubs tool of the program's own, which says at exit what it has seen. */
#include <stdio.h>

static int started, timer, starts, counter;
static double total;

void ps_tool_initialize(void) { started++; }
void *ps_tool_timer_create(const char *name) { return name ? &timer : NULL; }
void ps_tool_timer_start(void *handle) { __sync_fetch_and_add(&starts, handle == &timer); }
void *ps_tool_create_counter(const char *name) { return name ? &counter : NULL; }
void ps_tool_sample_counter(void *handle, double value) { total += handle == &counter ? value : 0; }

__attribute__((destructor)) static void report(void) {
    if (started) {
        printf("%d %d %g\n", started, starts, total);
    }
}
