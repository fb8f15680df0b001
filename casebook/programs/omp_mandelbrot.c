// Half of the Mandelbrot set, whose costly rows are all at one end. OMP_SCHEDULE deals them out.
#include <stdio.h>

#define SIZE 600

static int escape_time(double re, double im) {
    double x = 0, y = 0;
    int n = 0;
    for (; n < 300 && x * x + y * y < 4; n++) {
        double next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    return n;
}

long render(double shift) {
    long total = 0;
#pragma omp parallel for schedule(runtime) reduction(+ : total)
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            total += escape_time(shift + 2.5 * column / SIZE - 2, 1.2 * row / SIZE);
    return total;
}

int main(void) {
    for (int frame = 0; frame < 10; frame++)
        printf("%ld\n", render(frame * 0.001));
}
