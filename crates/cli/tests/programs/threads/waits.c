/* `waits CASE` blocks its main thread in one way. A thread named `waker` ends that after 100 ms,
 * and one named `other` has used the same kind of object in between. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITES = 200000, TURNS = 50000 };

static const char *chosen;
static pthread_mutex_t table_lock[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t rwlock[2] = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
static pthread_cond_t condition[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static pthread_barrier_t barrier;
static sem_t semaphore[2], ready;
static int word[2], ends[2][2];
static char bulk[1 << 16];

static int is(const char *start) { return strncmp(chosen, start, strlen(start)) == 0; }

static void *release(void *is_other) {
    const int own = is_other != NULL;
    pthread_setname_np(pthread_self(), own ? "other" : "waker");
    if (is("mutex"))
        pthread_mutex_lock(&table_lock[own]);
    if (is("rwlock"))
        pthread_rwlock_wrlock(&rwlock[own]);
    sem_post(&ready);
    usleep(own ? 50000 : 100000);
    if (is("mutex"))
        pthread_mutex_unlock(&table_lock[own]);
    else if (is("rwlock"))
        pthread_rwlock_unlock(&rwlock[own]);
    else if (is("condition"))
        pthread_cond_signal(&condition[own]);
    else if (is("barrier"))
        pthread_barrier_wait(&barrier);
    else if (is("semaphore"))
        sem_post(&semaphore[own]);
    else if (is("futex"))
        syscall(SYS_futex, &word[own], FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    else if (is("full"))
        return read(ends[own][0], bulk, sizeof bulk) > 0 ? NULL : bulk;
    else
        return write(ends[own][1], &(long){1}, sizeof(long)) > 0 ? NULL : bulk;
    return NULL;
}

static __attribute__((noinline)) long block(void) {
    if (is("mutex-timed"))
        return pthread_mutex_timedlock(&table_lock[0], &(struct timespec){time(NULL) + 99, 0});
    if (is("mutex"))
        return pthread_mutex_lock(&table_lock[0]); /* the lock */
    if (is("rwlock"))
        return pthread_rwlock_rdlock(&rwlock[0]);
    if (is("condition")) {
        pthread_mutex_lock(&table_lock[0]);
        return pthread_cond_wait(&condition[0], &table_lock[0]);
    }
    if (is("barrier"))
        return pthread_barrier_wait(&barrier) > 0;
    if (is("semaphore"))
        return sem_wait(&semaphore[0]);
    if (is("futex"))
        return syscall(SYS_futex, &word[0], FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    if (is("full"))
        return write(ends[0][1], bulk, 1) != 1;
    if (is("poll"))
        return poll(&(struct pollfd){ends[0][0], POLLIN, 0}, 1, -1) != 1;
    if (is("select")) {
        fd_set set;
        FD_ZERO(&set);
        FD_SET(ends[0][0], &set);
        return select(ends[0][0] + 1, &set, NULL, NULL, NULL) != 1;
    }
    if (is("epoll")) {
        struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 77}};
        const int set = epoll_create1(0);
        epoll_ctl(set, EPOLL_CTL_ADD, ends[0][0], &event);
        return epoll_wait(set, &event, 1, -1) != 1;
    }
    if (is("stream"))
        // cppcheck-suppress leakNoVarFunctionCall ; it is meant to stay open
        return fgetc(fdopen(ends[0][0], "r")) == EOF;
    return read(ends[0][0], bulk, sizeof(long)) <= 0;
}

static int wait_once(void) {
    pthread_t threads[2];
    pthread_barrier_init(&barrier, NULL, 3);
    for (int i = 0; i < 2; i++) {
        if (is("epoll"))
            ends[i][0] = ends[i][1] = eventfd(0, 0);
        else if (is("socket") ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]) : pipe(ends[i]))
            return 1;
        if (is("full") && write(ends[i][1], bulk, (size_t)fcntl(ends[i][1], F_SETPIPE_SZ, 1)) <= 0)
            return 1;
        pthread_create(&threads[i], NULL, release, i ? bulk : NULL);
        while (sem_trywait(&ready) != 0)
            ;
    }
    const long failed = block();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return failed != 0;
}

static int wait_for_child(void) {
    sem_t *shared =
        // cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
    if (fork() == 0) {
        usleep(100000);
        sem_post(shared);
        usleep(100000);
        _exit(0);
    }
    return sem_wait(shared) || wait(NULL) < 0;
}

static int write_files(void) {
    const int raw = open("raw", O_WRONLY | O_CREAT, 0600);
    FILE *text = fopen("text", "w");
    for (int i = 0; i < WRITES; i++)
        if (write(raw, "x", 1) != 1 || fprintf(text, "%d\n", i) < 0)
            break;
    int failed = fsync(raw) | close(raw) | fclose(text);
    /* The descriptor is used again. The stream is flushed as the process exits. */
    // cppcheck-suppress leakNoVarFunctionCall ; it is meant to stay open
    failed |= fputs("last", fopen("last", "w")) < 0;
    return failed || fgetc(fopen("raw", "r")) != 'x' || poll(NULL, 0, 100) || usleep(100000);
}

static void *pass_token(void *is_second) {
    const int own = is_second != NULL;
    for (int i = 0; i < TURNS; i++) {
        /* The word never has this value, so each call returns at once. */
        syscall(SYS_futex, &word[own], FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
    }
    return NULL;
}

static void *cross(void *is_second) {
    const int own = is_second != NULL;
    pthread_mutex_lock(&table_lock[own]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&table_lock[!own]); /* the deadlock */
    return NULL;
}

int main(int argc, char **argv) {
    chosen = argv[argc - 1];
    if (is("child"))
        return wait_for_child();
    if (is("files"))
        return write_files();
    if (!is("often") && !is("deadlock"))
        return wait_once();
    pthread_t threads[2];
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, is("often") ? pass_token : cross, i ? bulk : NULL);
    if (is("deadlock")) {
        sleep(1);
        raise(SIGKILL);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}
