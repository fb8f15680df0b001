/* `scenarios NAME [COUNT]` records COUNT spans of "work" in an awkward way. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weftline.h>

static uint32_t work_region;
static long count;
static char *program;
static pthread_key_t late_key;
static volatile sig_atomic_t signals, stop;

static void work(long spans) {
    for (long i = 0; i < spans; i++) {
        weftline_enter(work_region);
        weftline_leave(work_region);
    }
}

static void plain(void) { work(count); }

static void work_once(void *unused) {
    (void)unused;
    work(1);
}

static void *short_life(void *unused) {
    pthread_setspecific(late_key, &late_key);
    work(10);
    return unused;
}

/* COUNT threads of 11 spans, the last of them in a destructor that runs after the recorder's. */
static void threads(void) {
    pthread_key_create(&late_key, work_once);
    for (long made = 0; made < count; made += 4) {
        pthread_t batch[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&batch[i], NULL, short_life, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(batch[i], NULL);
    }
}

static void *define_forever(void *unused) {
    while (!stop)
        weftline_region("busy", "", 0);
    return unused;
}

static void reap(pid_t child) {
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        exit(99);
}

/* COUNT children of 5 spans and 2 in the parent, while another thread takes the locks. */
static void forks(void) {
    pthread_t busy;
    pthread_create(&busy, NULL, define_forever, NULL);
    work(1);
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(5);
            i % 2 ? _exit(0) : exit(0);
        }
        reap(child);
    }
    work(1);
    stop = 1;
    pthread_join(busy, NULL);
}

/* The child runs no fork handlers, and must leave its parent's chunk alone. */
static void raw_fork(void) {
    work(1);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        work(100000);
        _exit(0);
    }
    reap(child);
    work(count - 1);
}

static void exec_self(void) {
    plain();
    execl(program, program, "exec-true", "3", NULL);
}

static void exec_true(void) {
    plain();
    execlp("true", "true", NULL);
}

static void begin_last(void) {
    plain();
    weftline_enter(weftline_region("last", "", 0));
}

static void quick_exit_now(void) {
    begin_last();
    _exit(3);
}

static void crash(void) {
    begin_last();
    raise(SIGSEGV);
}

static void killed(void) {
    begin_last();
    raise(SIGKILL);
}

/* Works, makes the file "ready", waits for the file "go", works again, and makes "over". */
static void two_halves(void) {
    plain();
    close(creat("ready", 0600));
    for (int i = 0; i < 60000 && access("go", F_OK) != 0; i++)
        usleep(2000);
    plain();
    close(creat("over", 0600));
}

static void on_timer(int signal) {
    (void)signal;
    signals++;
    work(1);
}

/* Prints how many spans it made, some of them in a handler that interrupts the recorder. */
static void handler(void) {
    work(1);
    signal(SIGALRM, on_timer);
    struct itimerval often = {{0, 50}, {0, 50}};
    setitimer(ITIMER_REAL, &often, NULL);
    work(count - 1);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", count + signals);
}

/* Prints what a program could notice of a guest. */
static void inspect(void) {
    errno = EDOM;
    plain();
    printf("errno %d, ", errno);
    printf("next descriptor %d, children %d, signals", dup(0), wait(NULL));
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf(" %d%d", sigismember(&blocked, number), action.sa_handler != SIG_DFL);
    }
    printf(", input %c\n", getchar());
}

/* Only "outer" and one "work" are begun while recording is on. */
static void paused(void) {
    uint32_t outer = weftline_region("outer", "", 0);
    weftline_enter(outer);
    weftline_pause();
    plain();
    weftline_enter(outer);
    weftline_resume();
    weftline_leave(outer);
    work(1);
    weftline_pause();
    weftline_leave(outer);
}

static void misuse(void) {
    static char long_name[100000];
    memset(long_name, 'x', sizeof long_name - 1);
    uint32_t regions[] = {weftline_region(NULL, NULL, 0), weftline_region(long_name, "", 0),
                          weftline_region("=1+1,\"\x1b[2J\xff", "", 0), 4000000000U};
    weftline_leave(work_region);
    weftline_arg_string(12345, NULL);
    for (int i = 0; i < 4; i++) {
        weftline_colour(regions[i], 1);
        weftline_enter(regions[i]);
        weftline_leave(regions[i]);
    }
    weftline_link_from(work_region, 1, 1);
    plain();
}

static void never_leave(void) {
    for (long i = 0; i < count; i++)
        weftline_enter(work_region);
}

static void many_names(void) {
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", i);
        work_region = weftline_region(name, "", 0);
        work(1);
    }
}

/* Four names: two that differ in their 5,001st byte, and two in a byte that is no UTF-8. */
static void long_names(void) {
    char name[5002] = "";
    weftline_enter(work_region);
    for (int i = 0; i < 4; i++) {
        for (int at = 0; at < 5000; at += 2)
            memcpy(name + at, "é", 2);
        sprintf(name + (i < 2 ? 5000 : 0), "%c", i < 2 ? '0' + i : 0xf0 + i);
        uint32_t region = weftline_region(name, "", 0);
        weftline_instant(region);
        weftline_count(weftline_counter(name, ""), i);
        uint64_t task = weftline_task_create(region, 0);
        weftline_task_start(task);
        weftline_task_stop(task);
        weftline_arg_string(weftline_key(name), name);
    }
    weftline_leave(work_region);
}

/* One recorded span holds COUNT of its region that are not, and then the span "marker". */
static void paused_deep(void) {
    uint32_t marker = weftline_region("marker", "", 0);
    weftline_enter(work_region);
    weftline_pause();
    never_leave();
    weftline_resume();
    for (long i = 0; i < count; i++)
        weftline_leave(work_region);
    weftline_enter(marker);
    usleep(1000);
    weftline_leave(marker);
    weftline_leave(work_region);
}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"plain", plain},           {"threads", threads},       {"forks", forks},
    {"raw-fork", raw_fork},     {"exec-self", exec_self},   {"exec-true", exec_true},
    {"_exit", quick_exit_now},  {"crash", crash},           {"killed", killed},
    {"halves", two_halves},     {"handler", handler},       {"inspect", inspect},
    {"paused", paused},         {"misuse", misuse},         {"never-leave", never_leave},
    {"many-names", many_names}, {"long-names", long_names}, {"paused-deep", paused_deep},
};

int main(int argc, char **argv) {
    program = argv[0];
    count = argc > 2 ? atol(argv[2]) : 0;
    work_region = weftline_region("work", "", 0);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
