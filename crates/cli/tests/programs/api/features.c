/* Uses every function of the API. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <weftline.h>

static uint32_t handover;

static void sleep_ms(long ms) {
    struct timespec time = {0, ms * 1000000};
    nanosleep(&time, NULL);
}

static void *consume(void *unused) {
    weftline_thread_name("consumer");
    weftline_link_to(handover, 7);
    return unused;
}

static void *idle(void *unused) {
    uint32_t wait = WEFTLINE_REGION("wait");
    weftline_waits(wait);
    weftline_enter(wait);
    sleep_ms(30);
    weftline_leave(wait);
    pthread_setname_np(pthread_self(), "named late");
    return unused;
}

static void descend(uint32_t region, int depth) {
    weftline_enter(region);
    if (depth > 1)
        descend(region, depth - 1);
    else
        sleep_ms(20);
    weftline_leave(region);
}

int main(void) {
    uint32_t outer = WEFTLINE_REGION("outer");
    weftline_colour(outer, 0x123456);
    weftline_enter(outer);
    weftline_arg_int(weftline_key("int"), -5);
    weftline_arg_uint(weftline_key("uint"), UINT64_MAX);
    weftline_arg_double(weftline_key("double"), 0.5);
    weftline_arg_string(weftline_key("string"), "say \"hi\"");
    descend(WEFTLINE_REGION("recursion"), 5);
    weftline_instant(WEFTLINE_REGION("mark"));
    weftline_arg_int(weftline_key("int"), 42);
    weftline_leave(outer);

    uint32_t first = WEFTLINE_REGION("first");
    uint32_t second = WEFTLINE_REGION("second");
    weftline_enter(first);
    weftline_enter(second);
    weftline_leave(first);
    sleep_ms(1);
    weftline_leave(second);

    uint32_t queue = weftline_counter("queue", "items");
    for (int i = 1; i <= 9; i++)
        weftline_count(queue, i);

    handover = WEFTLINE_REGION("handover");
    weftline_link_from(handover, 7, 4096);
    void *(*const bodies[])(void *) = {consume, idle};
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, bodies[i], NULL);
        pthread_join(thread, NULL);
    }
    weftline_pause();
    int paused = weftline_is_recording();
    weftline_resume();
    printf("%d %d\n", weftline_is_recording(), paused);
    return 0;
}
