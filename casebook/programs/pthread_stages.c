// A producer parses and validates records, and a consumer indexes them through a bounded queue.
// With an argument, the consumer does the validation, which evens out the two stages.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum { RECORDS = 600, SLOTS = 8 };
static uint64_t queue[SLOTS], total;
static int head, tail, moved;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

__attribute__((noinline)) static uint64_t parse(uint64_t x) {
    for (int i = 0; i < 500000; i++)
        x = (x ^ x >> 29) * 0x9e3779b97f4a7c15u + 1;
    return x;
}

__attribute__((noinline)) static uint64_t validate(uint64_t x) {
    for (int i = 0; i < 350000; i++)
        x = (x ^ x >> 27) * 0xbf58476d1ce4e5b9u + 2;
    return x;
}

__attribute__((noinline)) static uint64_t index_record(uint64_t x) {
    for (int i = 0; i < 150000; i++)
        x = (x ^ x >> 31) * 0x94d049bb133111ebu + 3;
    return x;
}

static void *consumer(void *unused) {
    for (int i = 0; i < RECORDS; i++) {
        pthread_mutex_lock(&mutex);
        while (head == tail)
            pthread_cond_wait(&changed, &mutex);
        uint64_t record = queue[head++ % SLOTS];
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
        total += index_record(moved ? validate(record) : record);
    }
    return unused;
}

static void *producer(void *unused) {
    for (int i = 0; i < RECORDS; i++) {
        uint64_t record = moved ? parse(i) : validate(parse(i));
        pthread_mutex_lock(&mutex);
        while (tail - head == SLOTS)
            pthread_cond_wait(&changed, &mutex);
        queue[tail++ % SLOTS] = record;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

int main(int argc, char **argv) {
    (void)argv;
    moved = argc > 1;
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, producer, NULL);
    pthread_create(&threads[1], NULL, consumer, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%llu\n", (unsigned long long)total);
    return 0;
}
