/* `sort THREADS EVENTS`: quicksorts random arrays until it has made that many events. The spans'
 * lengths, depths and order all follow the data. */
#include <pthread.h>
#include <stdlib.h>
#include <weftline.h>

enum { LENGTH = 50000, SMALL = 24, MAX_THREADS = 1024 };

static uint32_t filling, sorting, splitting, inserting;
static long share;
static _Thread_local long events;

static void enter(uint32_t region) {
    weftline_enter(region);
    events += 2;
}

static void insert(int *items, long count) {
    enter(inserting);
    for (long i = 1; i < count; i++) {
        int item = items[i];
        long place = i;
        for (; place > 0 && items[place - 1] > item; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
    weftline_leave(inserting);
}

static long split(int *items, long count) {
    enter(splitting);
    long low = 0;
    for (long i = 0; i < count; i++) {
        int item = items[i];
        int goes_low = item <= items[count - 1];
        items[i] = items[low];
        items[low] = item;
        low += goes_low;
    }
    weftline_leave(splitting);
    return low - 1;
}

static void sort(int *items, long count) {
    enter(sorting);
    if (count <= SMALL) {
        insert(items, count);
    } else {
        long pivot = split(items, count);
        sort(items, pivot);
        sort(items + pivot + 1, count - pivot - 1);
    }
    weftline_leave(sorting);
}

static void *work(void *seed) {
    int items[LENGTH];
    while (events < share) {
        enter(filling);
        for (long i = 0; i < LENGTH; i++)
            items[i] = rand_r(seed);
        weftline_leave(filling);
        sort(items, LENGTH);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int threads = argc == 3 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    share = atol(argv[2]) / threads;
    filling = WEFTLINE_REGION("fill");
    sorting = WEFTLINE_REGION("sort");
    splitting = WEFTLINE_REGION("split");
    inserting = WEFTLINE_REGION("insert");
    static pthread_t workers[MAX_THREADS];
    static unsigned seeds[MAX_THREADS];
    for (int i = 0; i < threads; i++) {
        seeds[i] = (unsigned)i;
        pthread_create(&workers[i], NULL, work, &seeds[i]);
    }
    for (int i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
