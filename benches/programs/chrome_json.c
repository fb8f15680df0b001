/* Prints a Chrome trace of about BYTES bytes: chrome_json SHAPE BYTES.
 *
 *   pairs  the smallest events there are: begins and ends, nested, on 16 threads in turn
 *   calls  whole spans with arguments, each after those inside it, as compilers write them
 *   mixed  launches and kernels joined by flows, with async spans and counters, as PyTorch does
 *
 * It prints the number of spans on stderr. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define THREADS 16
#define NAMES 500

static long long written, spans;
static uint64_t clocks[THREADS];

static unsigned below(unsigned limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

static uint64_t tick(int thread) { return clocks[thread] += 20 + below(4000); }

static void open_event(char phase, int thread, uint64_t time) {
    written += printf(",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%llu.%03u", phase, thread / 4,
                      thread, (unsigned long long)(time / 1000), (unsigned)(time % 1000));
}

static void whole(int thread, uint64_t start, unsigned name) {
    unsigned length = (unsigned)(tick(thread) - start);
    open_event('X', thread, start);
    written += printf(",\"dur\":%u.%03u,\"cat\":\"op\",\"name\":\"solver::step_%u\",\"args\":{"
                      "\"size\":%u,\"detail\":\"src/solver/part_%u.cpp\"}}",
                      length / 1000, length % 1000, name, below(1 << 20), name);
    spans++;
}

/* Each function has a few callees of its own. */
static void call(int as_pair, int thread, int depth, unsigned name) {
    uint64_t start = tick(thread);
    if (as_pair) {
        open_event('B', thread, start);
        written += printf(",\"name\":\"step_%u\"}", name);
    }
    for (unsigned left = depth < 6 ? below(4) : 0; left > 0; left--)
        call(as_pair, thread, depth + 1, (name * 3 + left) % NAMES);
    if (as_pair) {
        open_event('E', thread, tick(thread));
        written += printf("}");
        spans++;
    } else {
        whole(thread, start, name);
    }
}

static void launch(int thread, long long id) {
    int device = thread | 1, host = device - 1;
    uint64_t start = tick(host);
    whole(host, start, below(40));
    open_event('s', host, start);
    written += printf(",\"id\":%lld,\"cat\":\"gpu\",\"name\":\"launch\"}", id);
    start = clocks[device] = (clocks[host] > clocks[device] ? clocks[host] : clocks[device]) + 9;
    whole(device, start, 40 + below(40));
    open_event('f', device, start);
    written += printf(",\"id\":%lld,\"cat\":\"gpu\",\"name\":\"launch\",\"bp\":\"e\"}", id);
    if (id % 4 == 0) {
        for (int end = 0; end < 2; end++) {
            open_event(end ? 'e' : 'b', host, tick(host));
            written += printf(",\"id\":\"0x%llx\",\"cat\":\"io\",\"name\":\"load\"}", id % 64);
        }
        spans++;
        open_event('C', host, tick(host));
        written += printf(",\"name\":\"memory\",\"args\":{\"used\":%u}}", below(1 << 30));
    }
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    for (int thread = 0; thread < THREADS; thread++)
        clocks[thread] = 86400000000000u;
    printf(
        "{\"traceEvents\":[{\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":\"app\"}}");
    for (long long round = 0, bytes = atoll(words[2]); written < bytes; round++) {
        if (strcmp(words[1], "mixed") == 0)
            launch((int)below(THREADS), round);
        else
            call(strcmp(words[1], "pairs") == 0, (int)(round % THREADS), 0, below(4));
    }
    printf("\n]}\n");
    fprintf(stderr, "%lld\n", spans);
    return 0;
}
