/* Checks that the descriptors of --region-counters keep out of its way. It exits with 0 if so. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weftline.h>

#include "touch.h"

enum { PAGES = 500, MOST = 8192 };

static int events[MOST];

/* Lists the open perf events, and returns how many there are. */
static int find_events(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < MOST; descriptor++) {
        char path[64], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (fcntl(descriptor, F_GETFD) >= 0 && readlink(path, target, sizeof target - 1) > 0 &&
            strstr(target, "perf_event"))
            events[count++] = descriptor;
    }
    return count;
}

static void *touch(void *name) {
    uint32_t region = WEFTLINE_REGION(name);
    errno = EDOM;
    weftline_enter(region);
    touch_pages(PAGES);
    weftline_leave(region);
    assert(errno == EDOM);
    return NULL;
}

#define CHECK(condition)                                                                           \
    if (!(condition))                                                                              \
    return fprintf(stderr, "failed: %s\n", #condition), 1

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "only-work") == 0)
        return touch("first"), 0;
    int lowest = dup(0);
    close(lowest);
    touch("first");
    CHECK(dup(0) == lowest);
    CHECK(find_events() == 2 && events[0] >= 64);
    CHECK(fcntl(events[0], F_GETFD) == FD_CLOEXEC && fcntl(events[1], F_GETFD) == FD_CLOEXEC);

    pthread_t thread;
    pthread_create(&thread, NULL, touch, "thread");
    pthread_join(thread, NULL);
    CHECK(find_events() == 2);

    if (fork() == 0) {
        CHECK(find_events() == 0);
        return touch("child"), 0;
    }
    int status, ends[2];
    CHECK(wait(&status) > 0 && status == 0);

    /* A pipe takes their place, and must be neither read nor closed. */
    char byte;
    int taken[] = {events[0], events[1]};
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "ab", 2) == 2);
    CHECK(dup2(ends[0], taken[0]) >= 0 && dup2(ends[0], taken[1]) >= 0);
    touch("reopened");
    CHECK(read(taken[0], &byte, 1) == 1 && read(taken[1], &byte, 1) == 1);
    return 0;
}
