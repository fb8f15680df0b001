/* guest CASE: does what a sampler could disturb, and fails where it did.
 * guest forbid COMMAND...: runs a command with perf events forbidden. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "slow.h"

#define CHECK(fact) ((fact) ? (void)0 : (fprintf(stderr, "not so: %s\n", #fact), exit(1)))

static volatile double sink;
static volatile sig_atomic_t handled;

static void forbid(char **command) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    execvp(command[0], command);
}

static void *drain_late(void *pipe_end) {
    static char bytes[4096];
    usleep(20000);
    while (read(*(int *)pipe_end, bytes, sizeof bytes) > 0) {
    }
    return 0;
}

static void sleeps(void) {
    static char bytes[1 << 20];
    struct timespec pause = {0, 20000000};
    struct timeval limit = {0, 20000};
    sigset_t none;
    sigemptyset(&none);
    sink = slow(1, 3);
    CHECK(nanosleep(&pause, 0) == 0 && usleep(20000) == 0 && poll(0, 0, 20) == 0);
    CHECK(select(0, 0, 0, 0, &limit) == 0 && ppoll(0, 0, &pause, &none) == 0);
    int ends[2];
    pthread_t reader;
    CHECK(pipe(ends) == 0 && pthread_create(&reader, 0, drain_late, ends) == 0);
    CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
    close(ends[1]);
    pthread_join(reader, 0);
}

static void handle(int number) { handled += number == SIGURG; }

static void signals(void) {
    struct sigaction action;
    CHECK(sigaction(SIGURG, 0, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK(signal(SIGURG, SIG_IGN) == SIG_DFL && signal(SIGURG, SIG_DFL) == SIG_IGN);
    sink = slow(1, 1);
    sigset_t all, before;
    struct timespec brief = {0, 1000000};
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sink = slow(2, 1);
    CHECK(sigtimedwait(&all, 0, &brief) == -1 && errno == EAGAIN);
    sigprocmask(SIG_SETMASK, &before, 0);
    CHECK(signal(SIGURG, handle) == SIG_DFL);
    sink = slow(3, 1);
    CHECK(handled == 0 && raise(SIGURG) == 0 && handled == 1);
}

static void blocks(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, 0);
    sink = slow(1, 1);
}

__attribute__((noinline)) static void in_child(void) { sink = slow(1, 2); }

__attribute__((noinline)) static void on_fiber(void) { sink = slow(2, 2); }

__attribute__((noinline)) static void deep(int depth) {
    volatile char padding[512] = {0};
    if (depth > 0) {
        deep(depth - 1);
    } else {
        sink = slow(3, 2);
    }
    sink += padding[0];
}

/* A child, a fiber, a library that comes late and a deep stack, with no descriptor left open. */
static void places(void) {
    int status;
    closefrom(3);
    if (fork() == 0) {
        in_child();
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    static char stack[1 << 16];
    ucontext_t fiber, back;
    // cppcheck-suppress getcontextCalled
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    // cppcheck-suppress makecontextCalled
    makecontext(&fiber, on_fiber, 0);
    // cppcheck-suppress swapcontextCalled
    swapcontext(&back, &fiber);
    void *library = dlopen("./libkernel.so", RTLD_NOW);
    CHECK(library != 0);
    double first, second;
    ((void (*)(double *, double *))dlsym(library, "kernel"))(&first, &second);
    dlclose(library);
    deep(1000);
    CHECK(dup(0) == 3);
}

static void *allocate(void *unused) {
    for (long end = cpu_ns() + UNIT_NS / 20; cpu_ns() < end;) {
        for (int size = 1; size < 5000; size += 7) {
            void *volatile block = malloc(size);
            free(block);
        }
    }
    return unused;
}

/* Samples fall in malloc while other threads start, end and fork. */
static void churn(void) {
    for (int round = 0; round < 40; round++) {
        pthread_t threads[3];
        for (int at = 0; at < 3; at++) {
            CHECK(pthread_create(&threads[at], 0, allocate, 0) == 0);
        }
        int status;
        if (fork() == 0) {
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
        for (int at = 0; at < 3; at++) {
            pthread_join(threads[at], 0);
        }
    }
}

/* Two libraries take turns at one address, too briefly for a ring to be emptied between. */
static void plugins(void) {
    void *places[2];
    for (int turn = 0; turn < 100; turn++) {
        void *library = dlopen(turn % 2 ? "./Pi" : "./f", RTLD_NOW);
        CHECK(library != 0);
        places[turn % 2] = dlsym(library, turn % 2 ? "Pi" : "f");
        ((void (*)(long))places[turn % 2])(turn % 2 ? 3000000 : 9000000);
        dlclose(library);
    }
    CHECK(places[0] == places[1]);
}

int main(int argc, char **argv) {
    const char *names[] = {"sleeps", "signals", "blocks", "places", "churn", "plugins"};
    void (*cases[])(void) = {sleeps, signals, blocks, places, churn, plugins};
    if (argc > 2) {
        forbid(argv + 2);
    }
    for (int at = 0; argc == 2 && at < 6; at++) {
        if (strcmp(argv[1], names[at]) == 0) {
            cases[at]();
            return puts("done") < 0;
        }
    }
    return 2;
}
