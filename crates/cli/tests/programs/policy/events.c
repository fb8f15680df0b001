/* Counts what its policies are told. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weftline_policy.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))

static atomic_long seen[13], calls, released;
static double total;

static int tally(const weftline_event_t *event, void *data) {
    seen[__builtin_ctz(event->kind)]++;
    if (event->kind & (WEFTLINE_ON_TASK_START | WEFTLINE_ON_TASK_STOP))
        CHECK(event->task == *(weftline_task_t *)data);
    if (event->kind == WEFTLINE_ON_SHUTDOWN) {
        for (int kind = 0; kind < 12; kind++)
            printf("%ld ", seen[kind]);
        printf("%g\n", total);
    }
    return WEFTLINE_KEEP;
}

static int add_value(const weftline_event_t *event, void *data) {
    total += event->value + (event->data ? *(double *)event->data : 0);
    /* This must not come back here. */
    if (data)
        weftline_count(event->subject, 1000);
    return WEFTLINE_KEEP;
}

static void *nothing(void *unused) { return unused; }

static void kinds(void) {
    static weftline_task_t task;
    const uint32_t type = WEFTLINE_REGION("task"), wanted = weftline_counter("wanted", "");
    weftline_policy_on("all", WEFTLINE_ON_PERIOD - 1, tally, &task);
    weftline_policy_add("counter", WEFTLINE_ON_COUNT, wanted, 0, add_value, &task, NULL);
    weftline_policy_add("event", WEFTLINE_ON_CUSTOM, weftline_event("mine"), 0, add_value, NULL,
                        NULL);
    for (int turn = 0; turn < 3; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, nothing, NULL);
        pthread_join(thread, NULL);
    }
    for (int turn = 0; turn < 4; turn++) {
        task = weftline_task_create(type, 0);
        weftline_task_start(task);
        weftline_task_yield(task);
        weftline_task_resume(task);
        weftline_task_suspend(task);
        weftline_task_resume(task);
        weftline_task_stop(task);
    }
    weftline_count(wanted, 1);
    weftline_count(weftline_counter("other", ""), 2);
    weftline_link_from(type, 1, 8);
    weftline_link_to(type, 1);
    double extra = 10;
    weftline_trigger(weftline_event("mine"), 20, &extra);
    weftline_trigger(weftline_event("other"), 40, NULL);
    /* A child has no policies, so it prints nothing. */
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

struct own {
    _Atomic weftline_policy_t policy;
    atomic_int is_gone;
};

static int count(const weftline_event_t *event, void *data) {
    struct own *own = data;
    CHECK(event && !own->is_gone);
    calls++;
    weftline_policy_remove(own->policy);
    CHECK(!own->is_gone);
    return WEFTLINE_KEEP;
}

static void release(void *data) {
    CHECK(!atomic_exchange(&((struct own *)data)->is_gone, 1));
    released++;
}

static atomic_int is_over;

static void *trigger(void *unused) {
    while (!is_over)
        weftline_trigger(1, 0, NULL);
    return unused;
}

/* Every other policy removes itself, while three threads run it. */
static void removal(void) {
    static struct own owns[600];
    pthread_t threads[3];
    for (int thread = 0; thread < 3; thread++)
        pthread_create(&threads[thread], NULL, trigger, NULL);
    for (int turn = 0; turn < 600; turn++) {
        const long before = calls;
        const weftline_policy_t policy =
            weftline_policy_add("brief", WEFTLINE_ON_CUSTOM, 0, 0, count, &owns[turn], release);
        CHECK(policy != 0);
        if (turn % 2)
            owns[turn].policy = policy;
        while (calls == before)
            weftline_trigger(1, 0, NULL);
        weftline_policy_remove(policy);
    }
    is_over = 1;
    for (int thread = 0; thread < 3; thread++)
        pthread_join(threads[thread], NULL);
    printf("%ld\n", released);
}

static int five_times(const weftline_event_t *event, void *data) {
    (void)event, (void)data;
    return ++calls == 5 ? WEFTLINE_DONE : WEFTLINE_KEEP;
}

static void periodic(void) {
    const uint64_t began = weftline_now();
    weftline_policy_every("ticker", 4000000, five_times, NULL);
    while (calls < 5)
        usleep(100);
    CHECK(weftline_now() - began >= 5 * 4000000);
    usleep(20000);
    printf("%ld\n", calls);
    fflush(stdout);
    /* The process ends only if the library's thread has. */
    pthread_exit(NULL);
}

static int dawdle(const weftline_event_t *event, void *data) {
    usleep(event->value);
    return data ? WEFTLINE_FAILED : WEFTLINE_KEEP;
}

static void faults(void) {
    weftline_policy_on("dawdler", WEFTLINE_ON_CUSTOM, dawdle, NULL);
    weftline_policy_on("quitter", WEFTLINE_ON_CUSTOM, dawdle, &total);
    for (int turn = 0; turn < 5; turn++)
        weftline_trigger(1, 2000, NULL);
    CHECK(!weftline_policy_every("restless", 0, dawdle, NULL) &&
          !weftline_policy_on("deaf", 0, dawdle, NULL));
    CHECK(!weftline_policy_on("empty", WEFTLINE_ON_CUSTOM, NULL, NULL));
    int added = 0;
    while (weftline_policy_on("many", WEFTLINE_ON_CUSTOM, dawdle, NULL))
        added++;
    printf("%d\n", added);
}

static void statistics(void) {
    const uint32_t region = WEFTLINE_REGION("step"), counter = weftline_counter("size", "");
    weftline_times_t last_times = {0}, times;
    weftline_values_t last_values = {0}, values;
    weftline_keep_statistics();
    for (int look = 1; look <= 3; look++) {
        const uint64_t began = weftline_now();
        for (int step = 0; step < 2 * look; step++) {
            weftline_enter(region);
            usleep(1000);
            weftline_leave(region);
            weftline_count(counter, 10 * look + (step % 2 ? look : -look));
        }
        const uint64_t took = weftline_now() - began;
        CHECK(weftline_read_times_since("step", &last_times, &times));
        CHECK(weftline_read_values_since("size", &last_values, &values));
        CHECK(times.inclusive_ns > times.calls * 990000 && times.inclusive_ns < took * 1.01);
        printf("%d %.3f %.3f, ", (int)times.calls, values.mean, values.stddev);
    }
    printf("%d\n", (int)last_times.calls);
}

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
    if (argc > 1 && !strcmp(argv[1], #name))                                                       \
    name()
    CASE(kinds);
    CASE(removal);
    CASE(periodic);
    CASE(faults);
    CASE(statistics);
}
