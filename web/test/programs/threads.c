/* Forty workers, of which number n does "work" n + 1 times, and a main thread with nested
 * states, an instant and a link. With an argument, it is killed inside its outermost state. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <weftline.h>

#define WORKERS 40
#define TICKS 50000
#define MARKUP "<img src=x onerror=\"document.title='run'\"><b>&amp;</b>"

static void spend(uint32_t region, int ms) {
    weftline_enter(region);
    usleep(1000 * ms);
    weftline_leave(region);
}

static void *worker(void *argument) {
    long number = (long)argument;
    char name[32];
    snprintf(name, sizeof name, "worker %ld", number);
    weftline_thread_name(name);
    if (number == 0)
        weftline_link_to(WEFTLINE_REGION("hand over"), 77);
    for (long round = 0; round <= number; round++)
        spend(WEFTLINE_REGION("work"), number == 0 ? 60 : 0);
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    weftline_thread_name("<i>main</i>");
    uint32_t solve = WEFTLINE_REGION("solve"), tick = WEFTLINE_REGION("tick");
    uint32_t join = WEFTLINE_REGION("join");
    weftline_colour(solve, 0x12ab34);
    weftline_waits(join);

    weftline_enter(solve);
    weftline_arg_uint(weftline_key("seed"), UINT64_MAX);
    weftline_arg_string(weftline_key("<u>note</u>"), MARKUP);
    spend(WEFTLINE_REGION(MARKUP), 150);
    if (argc > 1)
        raise(SIGKILL);
    weftline_instant(WEFTLINE_REGION("checkpoint"));
    weftline_arg_double(weftline_key("residual"), 0.125);
    weftline_link_from(WEFTLINE_REGION("hand over"), 77, 4096);
    for (int round = 0; round < TICKS; round++) {
        weftline_enter(tick);
        for (volatile int spin = 0; spin < 1000; spin++) {
        }
        weftline_leave(tick);
    }
    weftline_leave(solve);

    weftline_enter(join);
    for (long number = 0; number < WORKERS; number++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)number);
        pthread_join(thread, NULL);
    }
    weftline_leave(join);
    return 0;
}
