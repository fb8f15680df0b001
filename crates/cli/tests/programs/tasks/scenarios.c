/* `app SCENARIO COUNT` drives the task API by hand, so that every order is known. */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weftline.h>

enum { NAP_US = 20000, THREADS = 4 };

static long count;

static uint32_t named(const char *name) { return weftline_region(name, NULL, 0); }

static weftline_task_t create(const char *type) { return weftline_task_create(named(type), 0); }

static void run(weftline_task_t task) {
    weftline_task_start(task);
    weftline_task_stop(task);
}

static void on_threads(int threads, void *(*work)(void *), void *argument) {
    pthread_t all[THREADS];
    for (int i = 0; i < threads; i++)
        pthread_create(&all[i], NULL, work, argument);
    for (int i = 0; i < threads; i++)
        pthread_join(all[i], NULL);
}

static void branch(uint32_t type, long levels) {
    if (levels == 0)
        return;
    weftline_task_t children[2];
    for (int i = 0; i < 2; i++)
        children[i] = weftline_task_create(type, 0); /* the spawn site */
    weftline_join_begin();                           /* the join's site */
    for (int i = 0; i < 2; i++) {
        weftline_task_start(children[i]);
        branch(type, levels - 1);
        weftline_task_stop(children[i]);
    }
    weftline_join_end(WEFTLINE_CHILDREN);
}

static void tree(void) { branch(named("branch"), count); }

static void *resume_elsewhere(void *task) {
    weftline_worker();
    usleep(NAP_US);
    weftline_task_resume(*(weftline_task_t *)task);
    weftline_leave(named("inner"));
    weftline_task_suspend(*(weftline_task_t *)task);
    return NULL;
}

/* `mover` waits for `input`, yields, moves, is suspended, and is woken by `waker`. */
static void life(void) {
    weftline_task_t input = create("input"), mover = create("mover"), waker = create("waker");
    weftline_task_depend(mover, input);
    usleep(NAP_US);
    run(input);
    weftline_task_depend(waker, input);
    usleep(NAP_US);
    weftline_task_start(mover);
    weftline_enter(named("outer"));
    weftline_enter(named("inner"));
    weftline_task_yield(mover);
    on_threads(1, resume_elsewhere, &mover);
    usleep(NAP_US);
    weftline_task_start(waker);
    weftline_task_wake(mover);
    weftline_task_stop(waker);
    usleep(NAP_US);
    weftline_task_resume(mover);
    weftline_leave(named("outer"));
    weftline_task_stop(mover);
    weftline_task_join(mover);
}

/* Each task is named after the join that should await it. */
static void scopes(void) {
    weftline_task_t early = create("second");
    run(early);
    weftline_group_begin();
    weftline_task_t child = create("group");
    weftline_task_t loose = weftline_task_create_at(named("none"), 0, NULL, WEFTLINE_DETACHED);
    weftline_task_t chosen = weftline_task_create_at(named("third"), 0, NULL, WEFTLINE_DETACHED);
    weftline_task_start(child);
    weftline_task_t direct = create("first");
    weftline_join_begin_as(named("first"));
    weftline_task_start(direct);
    weftline_task_t grandchild = create("group"), late = create("none");
    weftline_task_stop(direct);
    weftline_join_end(WEFTLINE_CHILDREN);
    weftline_task_stop(child);
    run(loose);
    run(chosen);
    weftline_join_begin_as(named("group"));
    run(grandchild);
    weftline_join_end(WEFTLINE_GROUP);
    usleep(NAP_US);
    run(late);
    weftline_join_begin_as(named("second"));
    weftline_join_end(WEFTLINE_CHILDREN);
    weftline_join_begin_as(named("third"));
    weftline_join_end(chosen);
}

static void extras(void) {
    weftline_task_t outer = create("unknown yet"), cancelled = create("cancelled");
    weftline_task_retype(outer, weftline_function((const void *)extras));
    weftline_task_start(outer);
    run(create("nested"));
    run(weftline_task_create_at(named("orphan"), 0, NULL, WEFTLINE_NO_PARENT));
    weftline_pause();
    run(create("hidden"));
    weftline_join_begin();
    weftline_join_end(WEFTLINE_CHILDREN);
    weftline_task_stop(outer);
    weftline_resume();
    run(weftline_task_create(named("adopted"), outer));
    weftline_task_finish(cancelled);
}

static void *print_ids(void *unused) {
    for (long i = 0; i < count; i++) {
        weftline_task_t task = create("numbered");
        dprintf(1, "%" PRIu64 "\n", task);
        run(task);
    }
    return unused;
}

/* Two processes make ids on several threads, and one runs a task of the other's. */
static void processes(void) {
    weftline_task_t traveller = create("traveller");
    pid_t child = fork();
    print_ids(NULL);
    on_threads(THREADS, print_ids, NULL);
    if (child == 0)
        run(traveller);
    else
        waitpid(child, NULL, 0);
}

static void misuse(void) {
    weftline_task_stop(create("never started"));
    weftline_join_end(WEFTLINE_CHILDREN);
    run(12345);
    weftline_task_depend(UINT64_MAX, 0);
    weftline_task_t ring[3] = {create("ring"), create("ring"), create("ring")};
    for (int i = 0; i < 3; i++)
        weftline_task_depend(ring[i], ring[(i + 1) % 3]);
    weftline_task_depend(create("behind the ring"), ring[0]);
    weftline_task_t twice = create("twice"), hasty = create("hasty"), slow = create("slow");
    run(twice);
    run(twice);
    weftline_task_depend(hasty, slow);
    run(hasty);
    usleep(NAP_US);
    run(slow);
    for (long i = 0; i < count; i++)
        weftline_task_start(create("never stopped"));
    tree();
}

static void leak(void) {
    for (long i = 0; i < count; i++)
        weftline_task_start(create("never stopped"));
    branch(named("branch"), 3);
}

static void *churn(void *unused) {
    uint32_t type = named("item"), state = named("work"), level = weftline_counter("level", "m");
    for (long i = 0; i < count; i++) {
        weftline_task_t task = weftline_task_create(type, 0);
        weftline_task_start(task);
        weftline_enter(state);
        weftline_task_yield(task);
        weftline_task_resume(task);
        weftline_count(level, (double)(i % 5));
        weftline_leave(state);
        weftline_task_stop(task);
    }
    return unused;
}

static void *watch(void *unused) {
    weftline_times_t times;
    for (uint64_t last = 0; last < (uint64_t)(THREADS - 1) * count; last = times.completed) {
        weftline_read_times("item", &times);
        if (times.completed < last)
            abort();
    }
    return unused;
}

/* Reads its own statistics, while threads work and after they have ended. */
static void live(void) {
    weftline_keep_statistics();
    pthread_t watcher;
    pthread_create(&watcher, NULL, watch, NULL);
    on_threads(THREADS - 1, churn, NULL);
    pthread_join(watcher, NULL);
    churn(NULL);
    weftline_enter(named("nap"));
    usleep(NAP_US);
    weftline_leave(named("nap"));
    weftline_times_t item, work, nap;
    weftline_values_t level;
    int known = weftline_read_times("item", &item) + weftline_read_times("work", &work) +
                weftline_read_times("nap", &nap) + weftline_read_values("level", &level) +
                weftline_read_times("no such name", NULL);
    printf("[%d, [%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "], %" PRIu64 ",\n",
           known, item.calls, item.created, item.completed, item.yields, work.calls,
           nap.inclusive_ns);
    printf("[%" PRIu64 ", %g, %g, %g, %g, %.6f]]\n", level.samples, level.min, level.mean,
           level.max, level.total, level.stddev);
}

static void peak(void) {
    churn(NULL);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void killed(void) {
    churn(NULL);
    weftline_enter(named("last"));
    usleep(NAP_US);
    raise(SIGKILL);
}

static void names(void) {
    weftline_task_t task = create("=a \"b\" \\N &amp; <c>\n];");
    weftline_task_start(task);
    run(create("plain"));
    weftline_task_stop(task);
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"tree", tree},     {"life", life},           {"scopes", scopes},
                     {"extras", extras}, {"processes", processes}, {"misuse", misuse},
                     {"leak", leak},     {"live", live},           {"peak", peak},
                     {"killed", killed}, {"names", names}};
    count = argc == 3 ? atol(argv[2]) : 0;
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
