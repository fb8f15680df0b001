/* `memory NAME THREADS SPANS` has each thread record SPANS spans and then idle. Meanwhile it prints
 * what the process costs, or makes the file `ready` and waits for the file `go`. */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weftline.h>

static pthread_barrier_t barrier;
static long spans;

static void work(void) {
    uint32_t region = weftline_region("work", "", 0);
    for (long i = 0; i < spans; i++) {
        weftline_enter(region);
        weftline_leave(region);
    }
}

static void *idle(void *unused) {
    if (spans > 0)
        work();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (spans > 0)
        work();
    return unused;
}

/* Its address space and its resident memory, in KiB. */
static void print_sizes(void) {
    long size = 0, resident = 0, page = sysconf(_SC_PAGESIZE) / 1024;
    FILE *statm = fopen("/proc/self/statm", "r");
    assert(statm);
    int found = fscanf(statm, "%ld %ld", &size, &resident);
    assert(found == 2);
    fclose(statm);
    printf("%ld %ld\n", size * page, resident * page);
}

/* Touches 48 MiB of shared memory, which raises SIGBUS unless there is that much. */
static void share(void) {
    size_t length = 48 << 20;
    int file = open("/dev/shm", O_RDWR | O_TMPFILE, 0600);
    int failed = ftruncate(file, (off_t)length);
    char *memory = mmap(NULL, length, PROT_WRITE, MAP_SHARED, file, 0);
    assert(!failed && memory != MAP_FAILED);
    memset(memory, 1, length);
    munmap(memory, length);
    close(file);
}

int main(int argc, char **argv) {
    assert(argc == 4);
    long count = atol(argv[2]);
    spans = atol(argv[3]);
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    if (spans > 0)
        weftline_region("work", "", 0);
    for (long i = 0; i < count; i++) {
        int failed = pthread_create(&threads[i], &attributes, idle, NULL);
        assert(!failed);
    }
    pthread_barrier_wait(&barrier);
    if (strcmp(argv[1], "sizes") == 0)
        print_sizes();
    if (strcmp(argv[1], "share") == 0)
        share();
    if (strcmp(argv[1], "wait") == 0) {
        close(creat("ready", 0600));
        while (access("go", F_OK) != 0)
            usleep(1000);
    }
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    /* It has an element `heap` for each arena. */
    if (strcmp(argv[1], "sizes") == 0)
        malloc_info(0, stdout);
}
