/* Replays a run of a real GPU from stdin, in real time. The lines are in the order of their ends:
 *
 *   call START END CORRELATION FUNCTION
 *   kernel START END CORRELATION STREAM NAME
 *   copy START END CORRELATION STREAM BYTES DIRECTION SOURCE DESTINATION
 *
 * Where the host falls behind, all that follows is later by as much. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "stand_in.h"

enum { MAX_LINES = 1 << 13 };

static struct {
    char kind[8], name[32];
    uint64_t start, end, bytes;
    unsigned correlation, number, kinds[3];
} lines[MAX_LINES];

/* From each of the log's times on, the real time is later by `shift`. */
static struct { uint64_t time, shift; } knots[2 * MAX_LINES];
static int knot_count;

static uint64_t real(uint64_t time) {
    int at = knot_count - 1;
    while (at > 0 && knots[at].time > time)
        at--;
    return time + knots[at].shift;
}

static void reach(uint64_t time) {
    knots[knot_count].time = time;
    knots[knot_count++].shift = stand_in_now() - time;
}

__attribute__((noinline)) static void prepare_batch(uint64_t until) {
    struct timespec now;
    do
        clock_gettime(CLOCK_REALTIME, &now);
    while ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec < until);
}

int main(void) {
    char text[200];
    int count = 0;
    for (; count < MAX_LINES && fgets(text, sizeof text, stdin); count++) {
        __typeof__(*lines) *it = &lines[count];
        int at = 0;
        sscanf(text, "%7s %" SCNu64 " %" SCNu64 " %u %u%n", it->kind, &it->start, &it->end,
               &it->correlation, &it->number, &at);
        sscanf(text + at, "%31s", it->name);
        sscanf(text + at, "%" SCNu64 " %u %u %u", &it->bytes, &it->kinds[0], &it->kinds[1],
               &it->kinds[2]);
    }
    stand_in_init();
    reach(0);
    for (int at = 0, told = 0; at < count; at++) {
        if (strcmp(lines[at].kind, "call") != 0)
            continue;
        prepare_batch(real(lines[at].start));
        reach(lines[at].start);
        stand_in_call(CUPTI_API_ENTER, lines[at].number, lines[at].correlation);
        stand_in_spin(real(lines[at].end));
        reach(lines[at].end);
        stand_in_call(CUPTI_API_EXIT, lines[at].number, lines[at].correlation);
        for (; told < at; told++) {
            const __typeof__(*lines) *it = &lines[told];
            const uint64_t start = real(it->start), end = real(it->end);
            if (strcmp(it->kind, "kernel") == 0)
                stand_in_kernel(it->name, it->number, it->correlation, start, end);
            else if (strcmp(it->kind, "copy") == 0)
                stand_in_copy(it->kinds, it->bytes, it->number, it->correlation, start, end);
        }
    }
}
