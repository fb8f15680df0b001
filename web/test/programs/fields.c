/* Computes 0.3 s for a grid's values, 0.1 s for its sum, and 0.1 s for another variable. */
#include <time.h>

struct Grid {
    struct {
        double value;
    } cells[3];
    double sum;
};

static double slow(double x) {
    for (clock_t left = CLOCKS_PER_SEC / 10, last = clock(); left > 0;) {
        for (int step = 0; step < 50000; step++) {
            x = x * 0.5 + 1;
        }
        clock_t now = clock();
        left -= now - last < 1000 ? now - last : 1000;
        last = now;
    }
    return x;
}

static void relax(struct Grid *grid) {
    for (int at = 0; at < 3; at++) {
        grid->cells[at].value = slow(at); /* <img src=x onerror=alert(1)> */
    }
}

int main(void) {
    struct Grid grid;
    relax(&grid);
    grid.sum = slow(4);
    double other = slow(5);
    return grid.sum + grid.cells[0].value < other;
}
