/* serial CASE: programs whose shares follow from their units of work. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "slow.h"

#define APART __attribute__((noinline))

static volatile double sink;

static void five(double seed) {
    double a = seed;
    double b = slow(seed + 1, 1);
    if (slow(a, 1) < b)
        a = slow(b + 1, 1);
    double c = slow(a + b, 1);
    sink = c;
}

static double update(double *target) {
    *target = slow(*target + 1, 2);
    return *target;
}

static void three(double seed) {
    double a[2], b = seed, c = seed;
    int i = seed > 1;
    a[i] = update(&b) + update(&c) + update(&c);
    sink = a[i];
}

APART static void fill(double *out, long units) {
    double inner = slow(1, units);
    out[units] = inner;
}

APART static void fill_both(double *first, double *second) {
    *first = slow(2, 1);
    *second = slow(3, 2);
}

static void split(double seed) {
    double x[8] = {0}, y[8] = {0}, u, v;
    double *alias = y;
    fill(x, 1);
    fill(alias, 2);
    fill_both(&u, &v);
    sink = x[1] + y[2] + u + v + seed;
}

APART static double build(double start) {
    double sum = start;
    for (int round = 0; round < 3; round++) {
        sum += slow(round, 1);
    }
    return sum;
}

APART static double relay(double start) {
    double relayed = build(start);
    return relayed + 1;
}

static void chain(double seed) {
    double input = slow(seed, 1);
    double result = relay(input);
    double reused = slow(seed, 1);
    double early = reused;
    reused = seed + 2;
    double late = reused;
    sink = result + early + late;
}

struct Zone {
    long id;
    double value;
};

struct Part {
    double residue;
    struct Zone *zones;
};

APART static struct Part *make_parts(int count) {
    struct Part *made = calloc(count, sizeof *made);
    if (!made) {
        abort();
    }
    for (int part = 0; part < count; part++) {
        made[part].zones = calloc(2, sizeof(struct Zone));
    }
    return made;
}

APART static void update_part(struct Part *part, long units) {
    for (int zone = 0; zone < 2; zone++) {
        part->zones[zone].value = slow(zone, units);
    }
    part->residue = slow(5, 1);
}

static void records(double seed) {
    int count = (int)slow(seed, 1);
    struct Part *parts = make_parts(count);
    struct Part *spares = make_parts(count);
    for (int at = 0; at < count; at++) {
        update_part(&parts[at], 1);
    }
    spares[count - 1].residue = slow(6, 1);
    sink = parts[0].zones[1].value + spares[0].residue;
}

static double total, table[4];

APART static void add_up(void) { total += slow(1, 3); }

APART static void tabulate(int at) { table[at] = total + slow(2, 1); }

static void globals(double seed) {
    add_up();
    tabulate(seed > 1);
    double copy = total;
    sink = copy + table[0];
}

APART static void set_first(double *pair) { pair[0] = slow(7, 1); }

APART static void set_second(double *pair) { pair[1] = slow(8, 3); }

static void (*volatile setters[2])(double *) = {set_first, set_second};

APART static double descend(int depth) {
    return depth == 0 ? slow(9, 1) : sqrt(descend(depth - 1));
}

APART static void pass_on(double *out) { fill(out, 1); }

static void indirect(double seed) {
    double p[2] = {0}, q[2] = {0}, passed[2];
    setters[0](p);
    setters[1](q);
    double deep = descend(20 + (int)seed);
    pass_on(passed);
    sink = p[0] + q[1] + deep + passed[1];
}

static void library(double seed) {
    static char from[1 << 16], to[1 << 16];
    double wave = seed;
    for (long end = cpu_ns() + UNIT_NS; cpu_ns() < end;) {
        for (int round = 0; round < 100; round++) {
            memcpy(to, from, sizeof to - (size_t)seed);
            from[round] = to[round + 1];
        }
    }
    for (long end = cpu_ns() + 3 * UNIT_NS; cpu_ns() < end;) {
        for (int round = 0; round < 10000; round++) {
            wave = cos(wave);
        }
    }
    sink = wave + to[0];
}

struct Link {
    double weight, mark;
    struct Link *next;
};

static void linked(double seed) {
    struct Link last = {0}, middle = {.next = &last}, head = {.next = &middle};
    for (struct Link *link = &head; link; link = link->next) {
        link->weight = slow(seed, 1);
    }
    last.mark = slow(10, 1);
    sink = middle.weight + last.mark;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(double);
    } cases[] = {{"five", five},       {"three", three},       {"split", split},
                 {"chain", chain},     {"records", records},   {"globals", globals},
                 {"library", library}, {"indirect", indirect}, {"list", linked}};
    for (size_t at = 0; argc == 2 && at < sizeof cases / sizeof *cases; at++) {
        if (strcmp(argv[1], cases[at].name) == 0) {
            cases[at].run(argc - 1);
            return 0;
        }
    }
    return 2;
}
