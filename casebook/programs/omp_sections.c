// Each of two sections solves one kind of physics, and radiation takes far longer than wind.
// With an argument, the threads share the cells of both.
#include <math.h>
#include <stdio.h>

enum { CELLS = 20000 };
static double light[CELLS], speed[CELLS];

__attribute__((noinline)) static void radiation(int first, int end) {
    for (int band = 0; band < 90; band++)
        for (int i = first; i < end; i++)
            light[i] = exp(-light[i] - band * 0.01);
}

__attribute__((noinline)) static void wind(int first, int end) {
    for (int level = 0; level < 20; level++)
        for (int i = first; i < end; i++)
            speed[i] = cos(speed[i] + level * 0.01);
}

int main(int argc, char **argv) {
    (void)argv;
    for (int step = 0; step < 55; step++) {
        if (argc > 1) {
#pragma omp parallel for
            for (int first = 0; first < CELLS; first += CELLS / 2) {
                radiation(first, first + CELLS / 2);
                wind(first, first + CELLS / 2);
            }
        } else {
#pragma omp parallel sections
            {
#pragma omp section
                wind(0, CELLS);
#pragma omp section
                radiation(0, CELLS);
            }
        }
    }
    printf("%g\n", light[7] + speed[7]);
    return 0;
}
