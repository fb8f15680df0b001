/* Threads that end in every way. It exits with 0 if each join gave what POSIX says. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t ended;

static void *naps(void *result) {
    usleep(20000);
    return result;
}

static void *returns(void *result) {
    sem_post(&ended);
    return result;
}

static void *exits(void *result) { pthread_exit(result); }

static void *waits(void *unused) {
    for (;;) {
        pause();
    }
    return unused;
}

static void *joins(void *other) {
    pthread_join(*(pthread_t *)other, NULL);
    return NULL;
}

static pthread_t start(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    int status = pthread_create(&thread, NULL, routine, argument);
    assert(status == 0);
    return thread;
}

static void expect(pthread_t thread, const void *expected) {
    void *result;
    int status = pthread_join(thread, &result); /* the join */
    assert(status == 0 && result == expected);
}

static void plain(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        threads[i] = start(naps, &threads[i]);
    }
    for (int i = 0; i < 3; i++) {
        expect(threads[i], &threads[i]);
    }
}

/* Six threads, of which the five that are not detached are joined. */
static void endings(void) {
    pthread_detach(start(returns, NULL));
    sem_wait(&ended);
    usleep(20000);
    expect(start(exits, &ended), &ended);

    pthread_t waiter = start(waits, NULL), joiner = start(joins, &waiter);
    pthread_cancel(joiner);
    expect(joiner, PTHREAD_CANCELED);
    int status = pthread_tryjoin_np(waiter, NULL);
    assert(status == EBUSY);
    pthread_cancel(waiter);
    expect(waiter, PTHREAD_CANCELED);

    pthread_t polled = start(naps, NULL);
    while (pthread_tryjoin_np(polled, NULL) != 0) {
        usleep(1000);
    }
    pthread_t small;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    status = pthread_create(&small, &attributes, naps, NULL);
    assert(status == 0);
    status = pthread_timedjoin_np(small, NULL, &(struct timespec){time(NULL) + 600, 0});
    assert(status == 0);
}

static void forks(void) {
    plain();
    int status = 1;
    if (fork() == 0) {
        plain();
        return;
    }
    wait(&status);
    assert(status == 0);
}

int main(int argc, char **argv) {
    sem_init(&ended, 0, 0);
    const char *name = argc > 1 ? argv[1] : "";
    (strcmp(name, "endings") == 0 ? endings : strcmp(name, "forks") == 0 ? forks : plain)();
    return 0;
}
