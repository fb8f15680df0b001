/* `threads CASE` has two threads that each compute for 300 ms of processor time, in one way or
 * another. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 30, STEP_MS = 10 };

static const char *chosen;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;

static int is(const char *name) { return strcmp(chosen, name) == 0; }

static double processor_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static void compute(double ms) {
    for (double end = processor_ms() + ms; processor_ms() < end;)
        ;
}

static void *work(void *unused) {
    for (int step = 0; step < STEPS; step++) {
        if (is("mutex"))
            pthread_mutex_lock(&mutex);
        if (is("spin"))
            pthread_spin_lock(&spin);
        compute(STEP_MS);
        if (is("spin"))
            pthread_spin_unlock(&spin);
        if (is("mutex"))
            pthread_mutex_unlock(&mutex);
        if (is("sleep"))
            usleep(3000 * STEP_MS);
        if (is("hidden"))
            syscall(SYS_nanosleep, &(struct timespec){0, 3000000 * STEP_MS}, NULL);
    }
    if (is("alive") || is("killed")) {
        pthread_barrier_wait(&barrier);
        pause();
    }
    return unused;
}

int main(int argc, char **argv) {
    chosen = argv[argc - 1];
    pthread_barrier_init(&barrier, NULL, 3);
    if (is("openmp")) {
#pragma omp parallel num_threads(2)
        work(NULL);
        return 0;
    }
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    long double sum = 0;
    if (is("atomic")) {
#pragma omp parallel for num_threads(2)
        for (int i = 0; i < 1000000; i++) {
#pragma omp atomic
            sum += 1;
        }
        return sum != 1000000;
    }
    if (is("reduction")) {
        pthread_spin_lock(&spin);
#pragma omp parallel num_threads(2) reduction(+ : sum)
        {
            work(NULL);
            sum += 1;
        }
        printf("%Lf\n", sum);
        return pthread_spin_trylock(&spin) == 0;
    }
    if (is("serial"))
        compute(STEPS * STEP_MS);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    if (is("alive") || is("killed")) {
        pthread_barrier_wait(&barrier);
        if (is("killed")) {
            sleep(2);
            raise(SIGKILL);
        }
        return 0;
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}
