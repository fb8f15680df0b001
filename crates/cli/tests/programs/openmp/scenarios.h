/* Runs the function that the first argument names. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name)                                                                             \
    { #name, name }
#define MAIN(...)                                                                                  \
    int main(int argc, char **argv) {                                                              \
        const struct scenario all[] = {__VA_ARGS__};                                               \
        for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++) {                        \
            if (strcmp(argv[1], all[i].name) == 0) {                                               \
                all[i].run();                                                                      \
                printf("%d\n", steps);                                                             \
                return 0;                                                                          \
            }                                                                                      \
        }                                                                                          \
        return 2;                                                                                  \
    }

static int steps;

static inline void step(void) { __atomic_fetch_add(&steps, 1, __ATOMIC_SEQ_CST); }

static inline void await_steps(int count) {
    while (__atomic_load_n(&steps, __ATOMIC_SEQ_CST) < count) {
        usleep(100);
    }
}

/* Takes at least 20 ms. */
static inline void nap(void) { usleep(20000); }
