// Two threads search a table under its write lock. With an argument, they take the read lock.
#include <math.h>
#include <pthread.h>
#include <stdio.h>

enum { POINTS = 100000 };
static double points[POINTS];
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static int shared;

__attribute__((noinline)) static double nearest(double query) {
    double best = INFINITY;
    for (int i = 0; i < POINTS; i++)
        best = fmin(best, fabs(sin(points[i] - query)));
    return best;
}

__attribute__((noinline)) static double make_query(double seed) {
    for (int i = 0; i < 10000; i++)
        seed = cos(seed + 0.1);
    return seed;
}

static void *client(void *argument) {
    double *sum = argument;
    for (int i = 0; i < 350; i++) {
        double query = make_query(i);
        if (shared)
            pthread_rwlock_rdlock(&table_lock);
        else
            pthread_rwlock_wrlock(&table_lock);
        *sum += nearest(query);
        pthread_rwlock_unlock(&table_lock);
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    shared = argc > 1;
    for (int i = 0; i < POINTS; i++)
        points[i] = i * 1e-4;
    pthread_t threads[2];
    double sums[2] = {0, 0};
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, client, &sums[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%g\n", sums[0] + sums[1]);
    return 0;
}
