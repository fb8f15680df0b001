// A loop encodes each frame inside its ordered section. With an argument, it encodes before it.
#include <math.h>
#include <stdio.h>

__attribute__((noinline)) static double capture(int frame) {
    double sum = 0;
    for (int i = 0; i < 30000; i++)
        sum += sin(frame + i * 1e-3);
    return sum;
}

__attribute__((noinline)) static double encode(double picture) {
    double sum = 0;
    for (int i = 0; i < 150000; i++)
        sum += cos(fmod(picture, 7) + i * 1e-3);
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    double stream = 0;
#pragma omp parallel for ordered schedule(static, 1)
    for (int frame = 0; frame < 250; frame++) {
        double picture = capture(frame);
        double packet = argc > 1 ? encode(picture) : 0;
#pragma omp ordered
        stream = 0.5 * stream + (argc > 1 ? packet : encode(picture));
    }
    printf("%g\n", stream);
    return 0;
}
