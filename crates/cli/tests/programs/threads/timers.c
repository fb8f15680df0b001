/* Finds a tool as PerfStubs does: by `dlsym`, or with -DWEAK by weak references. It says so as
 * PerfStubs does too, after it has printed its arguments. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#ifdef WEAK
#define DECLARE __attribute__((weak))
#define FIND(name) (&ps_tool_##name)
#else
#define DECLARE extern
#define FIND(name) ((__typeof__(&ps_tool_##name))dlsym(RTLD_DEFAULT, "ps_tool_" #name))
#endif

DECLARE void ps_tool_initialize(void);
DECLARE void ps_tool_pause_measurement(void);
DECLARE void ps_tool_resume_measurement(void);
DECLARE void *ps_tool_timer_create(const char *);
DECLARE void ps_tool_timer_start(void *);
DECLARE void ps_tool_timer_stop(void *);
DECLARE void ps_tool_start_string(const char *);
DECLARE void ps_tool_stop_string(const char *);
DECLARE void ps_tool_stop_current(void);
DECLARE void ps_tool_set_parameter(const char *, int64_t);
DECLARE void ps_tool_dynamic_phase_start(const char *, int);
DECLARE void ps_tool_dynamic_phase_stop(const char *, int);
DECLARE void *ps_tool_create_counter(const char *);
DECLARE void ps_tool_sample_counter(void *, double);
DECLARE void ps_tool_set_metadata(const char *, const char *);

static void *work(void *timer) {
    for (int i = 0; i < 5; i++) {
        FIND(timer_start)(timer);
        FIND(start_string)("inner");
        FIND(stop_current)();
        FIND(timer_stop)(timer);
    }
    FIND(stop_current)();
    return NULL;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        printf("%d %.1f\n", i, i / 2.0);
    }
    if (!FIND(initialize)) {
        return 0;
    }
    printf("Found ps_tool_initialize(), registering tool\n");
    FIND(initialize)();
    FIND(set_metadata)("mesh", "fine");
    void *timer = FIND(timer_create)("solve [{grid.c} {12}]");
    void *counter = FIND(create_counter)("residual");
    for (int i = 1; i <= 3; i++) {
        FIND(dynamic_phase_start)("step", i);
        FIND(set_parameter)("cells", 100 * i);
        FIND(sample_counter)(counter, i);
        FIND(dynamic_phase_stop)("step", i);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, work, timer);
    work(timer);
    pthread_join(thread, NULL);

    FIND(start_string)("around a pause");
    FIND(pause_measurement)();
    FIND(start_string)("paused");
    FIND(sample_counter)(counter, 99);
    FIND(stop_string)("paused");
    FIND(resume_measurement)();
    FIND(stop_string)("around a pause");
    return 0;
}
