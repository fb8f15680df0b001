/* `waits CASE COUNT` does one thing so many times, and prints the nanoseconds that each took. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static long count, turn;

static double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static void *take_turns(void *is_second) {
    pthread_mutex_lock(&mutex);
    for (long own = is_second != NULL; own < count; own += 2) {
        while (turn != own)
            pthread_cond_wait(&condition, &mutex);
        turn++;
        pthread_cond_signal(&condition);
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t other;
    FILE *out = fopen("out", "w");
    if (argc != 3 || !out)
        _exit(2);
    const int passes_token = strcmp(argv[1], "token") == 0;
    count = passes_token ? atol(argv[2]) : 0;
    /* A process with a second thread locks with atomic instructions. */
    pthread_create(&other, NULL, take_turns, argv);
    if (!passes_token)
        pthread_join(other, NULL);
    const long times = atol(argv[2]);
    const double began = nanoseconds();
    if (passes_token) {
        take_turns(NULL);
        pthread_join(other, NULL);
    } else if (strcmp(argv[1], "lock") == 0) {
        for (long i = 0; i < times; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
    } else if (strcmp(argv[1], "putc") == 0) {
        for (long i = 0; i < times; i++)
            putc('x', out);
    } else if (strcmp(argv[1], "fprintf") == 0) {
        for (long i = 0; i < times; i++)
            fprintf(out, "%ld\n", i);
    } else {
        for (long i = 0; i < times && write(fileno(out), "x", 1) == 1; i++)
            ;
    }
    printf("%f\n", (nanoseconds() - began) / (double)times);
    return fclose(out);
}
