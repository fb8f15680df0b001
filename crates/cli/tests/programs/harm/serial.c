/* What a program with no parallel runtime can notice. Its argument chooses what it looks at. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

extern int MPI_Initialized(int *) __attribute__((weak));
extern int omp_get_max_threads(void) __attribute__((weak));
extern void GOMP_barrier(void) __attribute__((weak));

static pthread_barrier_t barrier;

static void symbols(void) {
    const char *names[] = {"MPI_Init",     "PMPI_Send",     "mpi_init_",       "GOMP_parallel",
                           "omp_set_lock", "omp_set_lock_", "__kmpc_fork_call"};
    int found = !!MPI_Initialized + !!omp_get_max_threads + !!GOMP_barrier;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        found += dlsym(RTLD_DEFAULT, names[i]) != NULL;
    }
    printf("%d\n", found);
}

static void *idle(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void start(pthread_t *thread, size_t stack, void *(*routine)(void *)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    if (pthread_create(thread, &attributes, routine, NULL) != 0) {
        exit(1);
    }
}

/* Whether it can get that much memory while so many threads idle. */
static void idle_threads(int count, size_t wanted) {
    static pthread_t threads[5000];
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++) {
        start(&threads[i], 1 << 20, idle);
    }
    pthread_barrier_wait(&barrier);
    void *volatile block = malloc(wanted);
    printf("%d\n", block != NULL);
    free(block);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

/* Runs for a tenth of a second with 6 KiB of its stack in use. */
static void spin(void) {
    volatile char used[6 << 10];
    for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 10;) {
        for (size_t i = 0; i < sizeof used; i++) {
            used[i] = 1;
        }
    }
}

static void *spinning(void *unused) {
    /* Of 16 KiB, the C library leaves a bare thread almost 12. */
    volatile char more[5 << 10];
    more[0] = 1;
    spin();
    more[1] = more[0];
    return unused;
}

/* Prints how many bytes beneath a coroutine's stack of 8 KiB were written. */
static void small_stacks(void) {
    static char memory[72 << 10];
    static ucontext_t caller, coroutine;
    pthread_t thread;
    start(&thread, 16 << 10, spinning);
    pthread_join(thread, NULL);
    // cppcheck-suppress getcontextCalled
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + (64 << 10), .ss_size = 8 << 10};
    coroutine.uc_link = &caller;
    // cppcheck-suppress makecontextCalled
    makecontext(&coroutine, spin, 0);
    // cppcheck-suppress swapcontextCalled
    swapcontext(&caller, &coroutine);
    int written = 0;
    for (int i = 0; i < 64 << 10; i++) {
        written += memory[i] != 0;
    }
    printf("%d\n", written);
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "symbols") == 0) {
        symbols();
    } else if (strcmp(what, "idle") == 0) {
        idle_threads(5000, 1);
    } else if (strcmp(what, "address_space") == 0) {
        idle_threads(16, 1800u << 20);
    } else if (strcmp(what, "small_stacks") == 0) {
        small_stacks();
    } else {
        int first = open("/dev/null", O_RDONLY);
        printf("%d %s\n", first, dlerror() ? "error" : "no error");
        close(first);
    }
    return 0;
}
