// Prints results that depend on the runtime's settings, and on how it copies and divides.
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

struct Copied {
    int copies = 0;
    Copied() = default;
    Copied(const Copied &other) : copies(other.copies + 1) {}
};

static void settings() {
    omp_sched_t schedule;
    int chunk;
    omp_set_nested(0);
    omp_get_schedule(&schedule, &chunk);
    std::printf("%d threads, %d processors, schedule %d,%d, dynamic %d\n", omp_get_max_threads(),
                omp_get_num_procs(), schedule, chunk, omp_get_dynamic());
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        pthread_attr_t attributes;
        size_t stack;
        cpu_set_t processors;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstacksize(&attributes, &stack);
        sched_getaffinity(0, sizeof processors, &processors);
        std::printf("%zu MiB of stack, %d processors\n", stack >> 20, CPU_COUNT(&processors));
    }
}

static void copies() {
    const std::string text(40, 'x');
    Copied a, b, c, d, e, f;
    int sum = 0;
#pragma omp task firstprivate(text) if (0)
    std::puts(text.c_str());
#pragma omp taskloop firstprivate(a, b, c, d, e, f) reduction(+ : sum) num_tasks(4)
    for (int i = 0; i < 8; i++) {
        sum += a.copies + b.copies + c.copies + d.copies + e.copies + f.copies;
    }
    std::printf("%d copies\n", sum);
}

static void loop(long from, long to) {
    long sum = 0, down = 0, tasks = 0, longest = 0, last = -1, own = 0;
#pragma omp taskloop firstprivate(own) reduction(+ : sum, tasks)
    for (long i = from; i < to; i += 2) {
        sum += i;
        tasks += own++ == 0;
    }
#pragma omp taskloop reduction(+ : down)
    for (unsigned long long i = to; i > (unsigned long long)from; i -= 1) {
        down += i;
    }
#pragma omp taskloop reduction(+ : down) grainsize(5)
    for (int i = to - 20; i > from - 20; i -= 3) {
        down += i * i;
    }
#pragma omp taskloop reduction(+ : down) num_tasks(7)
    for (unsigned i = to; i > from; i -= 2) {
        down += 1000000L * i;
    }
#pragma omp taskloop reduction(+ : sum) firstprivate(own) num_tasks(7)
    for (long i = from - 20; i < to - 20; i++) {
        sum += i * ++own;
    }
#pragma omp taskloop grainsize(strict : 4) firstprivate(own) reduction(max                         \
                                                                       : longest)                  \
    lastprivate(last)
    for (long i = from; i < to; i += 3) {
        longest = std::max(longest, ++own);
        last = i;
    }
    std::printf("%ld in %ld tasks, %ld down, %ld at most to %ld\n", sum, tasks, down, longest,
                last);
}

static void counting_down(size_t top) {
    size_t sum = 0, digits = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 3) reduction(+ : sum)
        for (size_t i = top; i > 2; i -= 2) {
            sum += i;
        }
#pragma omp for schedule(runtime) ordered
        for (size_t i = top; i > 0; i--) {
#pragma omp ordered
            digits = 10 * digits + i;
        }
#pragma omp for schedule(static, 2) ordered
        for (int i = top; i > 0; i--) {
#pragma omp ordered
            std::printf("%d ", omp_get_thread_num());
        }
#pragma omp task depend(iterator(i = 0 : top), in : (&sum)[i])
        usleep(1);
    }
    std::printf("%zu down, %zu in order\n", sum, digits);
}

// GCC 13 has two more kinds of dependence.
static void newer_dependences() {
#if __GNUC__ >= 13
    int parts[4] = {0}, sum = 0;
    for (int i = 0; i < 4; i++) {
#pragma omp task depend(inoutset : parts) shared(parts)
        {
            usleep(5000);
            parts[i] = i + 1;
        }
    }
#pragma omp task depend(inout : omp_all_memory) shared(parts, sum)
    sum = parts[0] + parts[1] + parts[2] + parts[3];
#pragma omp taskwait
    std::printf("%d in all\n", sum);
#endif
}

int main() {
    settings();
#pragma omp parallel
#pragma omp single
    {
        copies();
        for (long to : {100, 7, 3}) {
            loop(7, to);
        }
        newer_dependences();
    }
    for (size_t top : {9, 0}) {
        counting_down(top);
    }
}
