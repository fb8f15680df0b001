/* `waiting CASE` blocks where recording is hardest, and prints what its calls return. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, heap = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static sigjmp_buf escape;
static int ends[2], cleaned;
static long count;

#ifdef LOCKING_ALLOCATOR
void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    pthread_mutex_lock(&heap);
    if (size == 77)
        usleep(10);
    void *block = __libc_malloc(size);
    pthread_mutex_unlock(&heap);
    return block;
}
#endif

static void clean(void *locked) {
    cleaned++;
    if (locked)
        pthread_mutex_unlock(&mutex);
}

static void *block(void *way) {
    char byte;
    pthread_cleanup_push(clean, *(char *)way == 'c' ? way : NULL);
    if (*(char *)way == 'c')
        for (pthread_mutex_lock(&mutex);;)
            pthread_cond_wait(&condition, &mutex);
    if (*(char *)way == 'f')
        // cppcheck-suppress leakNoVarFunctionCall ; it is meant to stay open
        fgetc(fdopen(dup(ends[0]), "r"));
    if ((*(char *)way == 's' && sem_wait(&semaphore)) ||
        (*(char *)way == 'r' && read(ends[0], &byte, 1)) || poll(NULL, 0, -1))
        count++;
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void) {
    for (char *way = "csrfp"; *way; way++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, block, way);
        usleep(20000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        count += result == PTHREAD_CANCELED;
    }
    printf("%ld %d\n", count, cleaned);
}

static void *contend(void *forks) {
    for (int i = 0; i < 2000; i++) {
        void *volatile memory = malloc(77);
        free(memory);
        errno = E2BIG;
        pthread_mutex_lock(&mutex);
        count += errno == E2BIG;
        if (i % 20 == 0)
            usleep(10);
        pthread_mutex_unlock(&mutex);
        if (forks && i % 100 == 0 && fork() == 0)
            _exit(write(ends[1], "", 1) + usleep(100));
    }
    while (forks && wait(NULL) > 0)
        ;
    return NULL;
}

static void tick(int number) {
    const int saved = errno;
    if (number == SIGUSR1)
        siglongjmp(escape, 1);
    if (write(ends[1], "", 1) == 1)
        sem_post(&semaphore);
    errno = saved;
}

static void run_threads(void *forks) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, contend, i == 0 ? forks : NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", count);
}

/* The handler's stack has 1.5 KiB beyond the kernel's frame, and a guard below it. */
static void interrupt(void) {
    const size_t size = getauxval(AT_MINSIGSTKSZ) + 1536 + 2048 * !getauxval(AT_MINSIGSTKSZ);
    // cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor
    char *room = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(room, 1 << 16, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = room + (1 << 16), .ss_size = size}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_ONSTACK}, NULL);
    signal(SIGUSR1, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
    printf("%d ", pause());
    printf("%d ", sem_wait(&semaphore));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    if (sigsetjmp(escape, 1) == 0) {
        if (fork() == 0)
            _exit(usleep(20000) + kill(getppid(), SIGUSR1));
        for (;;)
            poll(NULL, 0, -1);
    }
    run_threads(NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static int signal_in_fork;

static void raise_in_fork(void) {
    if (signal_in_fork)
        raise(signal_in_fork);
}

/* The earliest handler to be registered is the last to run before a fork. */
static void register_first(void) { pthread_atfork(raise_in_fork, NULL, NULL); }
__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = register_first;

static void nap(int number) { count += usleep(1000) + number; }

static void interrupt_fork(void) {
    signal(signal_in_fork = SIGUSR1, nap);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    printf("%d\n", count == SIGUSR1);
}

static void unusual(void) {
    pthread_mutex_t *shared =
        // cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&heap, &kind);
    pthread_mutex_lock(&heap);
    printf("%d ", pthread_mutex_lock(&heap) == EDEADLK);
    pthread_mutex_lock(&mutex);
    printf("%d ", pthread_mutex_timedlock(&mutex, &(struct timespec){1, 0}) == ETIMEDOUT);
    printf("%d ", pthread_mutex_timedlock(&mutex, &(struct timespec){1, -1}) == EINVAL);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &kind);
    if (fork() == 0)
        _exit(pthread_mutex_lock(shared) + (int)write(ends[1], "", 1) + usleep(50000));
    char byte;
    printf("%d ", read(ends[0], &byte, 1) == 1 && pthread_mutex_lock(shared) == EOWNERDEAD);
    pthread_mutex_unlock(shared);
    printf("%d ", pthread_mutex_lock(shared) == ENOTRECOVERABLE);
    // cppcheck-suppress invalidFunctionArg ; it is meant to fail
    printf("%d\n", read(-1, &byte, 1) == -1 && errno == EBADF && wait(NULL) > 0);
}

static int echo(void *unused) {
    char byte;
    for (int i = 0; i < 20000; i++)
        if (write(ends[1], "", 1) != 1 || read(ends[0], &byte, 1) != 1)
            return unused == NULL;
    return 0;
}

/* The task has no thread-local variables of its own. */
static void share_memory(void) {
    static char stack[1 << 16];
    int status;
    clone(echo, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    const int own = echo(NULL);
    printf("%d\n", own + (wait(&status) < 0 || status != 0));
}

int main(int argc, char **argv) {
    const char *chosen = argv[argc - 1];
    if (pipe(ends) || sem_init(&semaphore, 0, 0))
        return 1;
    if (strcmp(chosen, "cancel") == 0)
        cancel();
    else if (strcmp(chosen, "interrupt") == 0)
        interrupt();
    else if (strcmp(chosen, "interrupt_fork") == 0)
        interrupt_fork();
    else if (strcmp(chosen, "unusual") == 0)
        unusual();
    else if (strcmp(chosen, "clone") == 0)
        share_memory();
    else
        run_threads(strcmp(chosen, "fork") == 0 ? ends : NULL);
}
