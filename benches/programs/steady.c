/* `steady FILE RATE SECONDS`: records so many events a second, and keeps in FILE how many states it
 * has left. At the end it prints its memory in KiB after a tenth of the time, and at the end. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weftline.h>

#include "clock.h"

static long memory(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    const int file = open(argv[1], O_RDWR);
    volatile uint64_t *left = mmap(NULL, sizeof *left, PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (left == MAP_FAILED)
        return 2;
    const uint32_t region = WEFTLINE_REGION("step");
    const double rate = atof(argv[2]) / 2, total = rate * atof(argv[3]);
    long early = 0;
    const uint64_t began = nanoseconds(CLOCK_MONOTONIC);
    for (; *left < total; usleep(500)) {
        const double due = (nanoseconds(CLOCK_MONOTONIC) - began) * rate / 1e9;
        for (; *left < due && *left < total; ++*left) {
            weftline_enter(region);
            weftline_leave(region);
        }
        if (*left < total / 10)
            early = memory();
    }
    printf("%ld %ld\n", early, memory());
}
