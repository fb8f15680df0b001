/* Four consumers process 600 ms of items while they hold the queue's lock. Those that were woken
 * wait for that lock inside pthread_cond_wait. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static int items = -1;

__attribute__((noinline)) static void process(void) { usleep(10000); }

static void *consume(void *unused) {
    pthread_mutex_lock(&mutex);
    while (items < 0)
        pthread_cond_wait(&filled, &mutex);
    for (; items > 0; items--)
        process();
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, consume, NULL);
    usleep(10000);
    pthread_mutex_lock(&mutex);
    items = 60;
    pthread_cond_broadcast(&filled);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
