/* The main thread computes for 200 ms, waits for a lock, and writes 4 MiB. The lock's holder
 * computes for 200 ms and sleeps for 100. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_held;
static char block[4 << 20];

static long processor_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define COMPUTE(ms)                                                                                \
    for (long end = processor_ms() + (ms); processor_ms() < end;)                                  \
        for (volatile int step = 0; step < 500000; step++)

static void prepare(void) { COMPUTE(200); }
static void update(void) { COMPUTE(200); }
static void rest(void) { usleep(100000); }
static void take(void) { pthread_mutex_lock(&table_lock); }

static int save(void) {
    int file = open("saved", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    return write(file, block, sizeof block) != sizeof block;
}

static void *holder(void *nothing) {
    pthread_mutex_lock(&table_lock);
    is_held = 1;
    update();
    rest();
    pthread_mutex_unlock(&table_lock);
    return nothing;
}

int main(void) {
    pthread_t thread;
    prepare();
    pthread_create(&thread, 0, holder, 0);
    while (!is_held)
        usleep(1000);
    take();
    pthread_join(thread, 0);
    return save();
}
