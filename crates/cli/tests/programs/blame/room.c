/* room CASE: has little stack or locked memory to spare, and fails if the sampler takes any. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "slow.h"

#define CHECK(fact) ((fact) ? (void)0 : (fprintf(stderr, "not so: %s\n", #fact), exit(1)))
#define APART __attribute__((noinline, disable_tail_calls))
enum { KIB = 1024, PAINT = 0xa5 };

static volatile double sink;
static pthread_barrier_t barrier;

APART static void work(long ns) {
    volatile double sum = 0;
    for (long end = cpu_ns() + ns; cpu_ns() < end;) {
        for (int step = 0; step < 20000; step++) {
            sum += step;
        }
    }
    sink = sum;
}

/* Painted, and above pages that cannot be touched. */
static unsigned char *new_stack(size_t size) {
    // cppcheck-suppress invalidFunctionArg
    unsigned char *start = mmap(0, 64 * KIB + size, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start + 64 * KIB, size, PROT_READ | PROT_WRITE) == 0);
    return memset(start + 64 * KIB, PAINT, size);
}

/* Works, and checks that nothing was written further down than that needs. */
APART static void work_on(volatile unsigned char *stack) {
    size_t unused = (unsigned char *)__builtin_frame_address(0) - KIB / 2 - stack;
    for (size_t at = 0; at < unused; at++) {
        stack[at] = PAINT;
    }
    work(UNIT_NS);
    for (size_t at = 0; at < unused; at++) {
        CHECK(stack[at] == PAINT);
    }
}

static void *nothing(void *unused) { return unused; }

static void create_one(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, 0, nothing, 0) == 0 && pthread_join(thread, 0) == 0);
}

APART static void *on_thread(void *stack) {
    work_on(stack);
    create_one();
    return 0;
}

static unsigned char *coroutine_stack;

APART static void on_coroutine(void) {
    work_on(coroutine_stack);
    create_one();
}

static void small(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    unsigned char *stack = new_stack(PTHREAD_STACK_MIN);
    create_one();
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, stack, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, on_thread, stack) == 0);
    pthread_join(thread, 0);

    ucontext_t coroutine, back;
    coroutine_stack = new_stack(8 * KIB);
    // cppcheck-suppress getcontextCalled
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = coroutine_stack, .ss_size = 8 * KIB};
    coroutine.uc_link = &back;
    // cppcheck-suppress makecontextCalled
    makecontext(&coroutine, on_coroutine, 0);
    // cppcheck-suppress swapcontextCalled
    swapcontext(&back, &coroutine);
}

static stack_t own;

static void on_alternate(int number) {
    char *frame = __builtin_frame_address(0);
    CHECK(number == SIGUSR1 && frame > (char *)own.ss_sp);
    CHECK(frame < (char *)own.ss_sp + own.ss_size);
    work_on(own.ss_sp);
}

APART static void alternate(void) {
    stack_t seen, none = {.ss_flags = SS_DISABLE};
    stack_t tiny = {.ss_sp = new_stack(64 * KIB), .ss_size = 2 * KIB};
    own = (stack_t){.ss_sp = new_stack(16 * KIB), .ss_size = 16 * KIB};
    CHECK(sigaltstack(&own, &seen) == 0 && seen.ss_flags == SS_DISABLE && seen.ss_sp == 0);
    struct sigaction action = {.sa_handler = on_alternate, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, 0) == 0 && sigaction(SIGUSR1, 0, &action) == 0);
    CHECK(!sigismember(&action.sa_mask, SIGURG));
    raise(SIGUSR1);
    work(UNIT_NS);

    /* x86-64 takes a stack that is too small for a signal's frame. */
    if (sigaltstack(&tiny, &seen) == 0) {
        CHECK(seen.ss_sp == own.ss_sp);
        own = tiny;
    }
    work(UNIT_NS);
    CHECK(sigaltstack(&none, &seen) == 0 && seen.ss_sp == own.ss_sp && seen.ss_size == own.ss_size);
    work(UNIT_NS);
    CHECK(sigaltstack(0, &seen) == 0 && seen.ss_flags == SS_DISABLE);
}

static void *rest(void *unused) {
    pthread_barrier_wait(&barrier);
    return unused;
}

APART static void *crowd(void *unused) {
    pthread_barrier_wait(&barrier);
    work(UNIT_NS / 5);
    return rest(unused);
}

static void together(int count, void *(*routine)(void *)) {
    pthread_t threads[128];
    pthread_barrier_init(&barrier, 0, count);
    for (int at = 0; at < count; at++) {
        CHECK(pthread_create(&threads[at], 0, routine, 0) == 0);
    }
    for (int at = 0; at < count; at++) {
        pthread_join(threads[at], 0);
    }
}

static void idle(void) {
    static char report[1 << 16];
    together(16, rest);
    FILE *out = fmemopen(report, sizeof report, "w");
    CHECK(malloc_info(0, out) == 0 && fclose(out) == 0);
    CHECK(strstr(report, "<heap nr=\"0\">") && !strstr(report, "<heap nr=\"1\">"));
}

static void many(void) { together(128, crowd); }

int main(int argc, char **argv) {
    const char *names[] = {"small", "alternate", "idle", "many"};
    void (*cases[])(void) = {small, alternate, idle, many};
    for (int at = 0; argc == 2 && at < 4; at++) {
        if (strcmp(argv[1], names[at]) == 0) {
            cases[at]();
            return puts("done") < 0;
        }
    }
    return 2;
}
