/* Does known amounts of work, on threads that start late and end early. With an argument, it then
 * renames that file to the next, and lingers. It prints what getrusage says. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <weftline.h>

#include "touch.h"

enum { THREADS = 3, PAGES = 2000, NAPS = 40, SPIN_NS = 30000000, BLOCKS = 256 };

#define IN(name, work)                                                                             \
    do {                                                                                           \
        uint32_t region = WEFTLINE_REGION(name);                                                   \
        weftline_enter(region);                                                                    \
        work;                                                                                      \
        weftline_leave(region);                                                                    \
    } while (0)

static long long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin(void) {
    for (long long end = cpu_ns() + SPIN_NS; cpu_ns() < end;) {
    }
}

static void nap(void) {
    for (int i = 0; i < NAPS; i++)
        usleep(1000);
}

/* Reads 2 MiB and writes 1 MiB. */
static void copy(void) {
    char block[8192];
    int zero = open("/dev/zero", O_RDWR);
    for (int i = 0; i < BLOCKS; i++) {
        ssize_t moved = read(zero, block, 8192) + write(zero, block, 4096);
        assert(moved == 8192 + 4096);
    }
    close(zero);
}

/* Sends 2 MiB to itself over loopback. */
static void talk(void) {
    static char block[8192];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int self = socket(AF_INET, SOCK_DGRAM, 0);
    int failed = bind(self, (struct sockaddr *)&address, length) ||
                 getsockname(self, (struct sockaddr *)&address, &length) ||
                 connect(self, (struct sockaddr *)&address, length);
    for (int i = 0; i < BLOCKS && !failed; i++)
        failed = send(self, block, sizeof block, 0) < 0 || recv(self, block, sizeof block, 0) < 0;
    assert(!failed);
}

static void *work(void *unused) {
    IN("all", IN("touch", touch_pages(PAGES)); IN("spin", spin()); IN("nap", nap()));
    copy();
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    pthread_setname_np(pthread_self(), "cut in \xc3");
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    talk();
    if (argc == 3) {
        rename(argv[1], argv[2]);
        usleep(200000);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"faults\": %ld, \"voluntary\": %ld, \"seconds\": %f}\n", usage.ru_minflt,
           usage.ru_nvcsw,
           (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    return 0;
}
