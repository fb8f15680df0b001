// Each phase waits for one piece of memory, and the program prints how long each took, in ns of its
// CPU. It is C and C++.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORDS (1L << 23)
#define NODES (WORDS / 16)
#define APART __attribute__((noinline))

struct node {
    struct node *next;
    long payload[15];
};

struct particle {
    long position[8];
    long mass[8];
};

struct model {
    int steps;
    long *stream;
    struct particle *particles;
};

long *table;
unsigned long seed = 1;

static unsigned long next(unsigned long x) { return x * 6364136223846793005UL + 1; }

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void lap(const char *name) {
    static long last;
    printf("%s %ld\n", name, now() - last);
    last = now();
}

APART void gather(int count) {
    unsigned long x = seed;
    for (int i = 0; i < count; i++)
        x = next(x) + table[(x >> 20) % WORDS];
    seed = x;
}

APART void scan(const long *values) {
    unsigned long sum = seed;
    for (long i = 0; i < WORDS; i += 8)
        sum += values[i];
    seed = sum;
}

APART void chase(const struct node *first, int count) {
    for (int i = 0; i < count; i++)
        first = first->next;
    seed += first->payload[0];
}

APART void move(const struct model *model, int count) {
    unsigned long x = seed;
    for (int i = 0; i < count; i++)
        x = next(x) + model->particles[(x >> 20) % NODES].position[0];
    seed = x;
}

APART void weigh(const struct model *model, int count) {
    unsigned long x = seed;
    for (int i = 0; i < count; i++)
        x = next(x) + model->particles[(x >> 20) % NODES].mass[0];
    seed = x;
}

int main(void) {
    static struct model world;
    struct node *list = (struct node *)calloc(NODES, sizeof *list);
    table = (long *)malloc(WORDS * sizeof *table);
    world.stream = (long *)malloc(WORDS * sizeof *world.stream);
    world.particles = (struct particle *)calloc(NODES, sizeof *world.particles);
    if (!list || !table || !world.stream || !world.particles)
        abort();
    for (long i = 0; i < WORDS; i++)
        table[i] = world.stream[i] = i;
    for (long i = 0; i < NODES; i++) {
        list[i].next = &list[next(i) % NODES];
        world.particles[i].mass[0] = world.particles[i].position[0] = i;
    }
    lap("start");
    gather(1500000);
    lap("gather");
    for (int i = 0; i < 40; i++)
        scan(world.stream);
    lap("scan");
    chase(list, 1000000);
    lap("chase");
    move(&world, 1500000);
    lap("move");
    weigh(&world, 500000);
    lap("weigh");
    free(list);
}
