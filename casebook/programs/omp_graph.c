// A task graph in which all filters share one scratch buffer, which chains them together.
// With `private`, each tile has its own.
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TILES = 80, SIZE = 4096 };
static double tiles[TILES][SIZE], scratch[TILES][SIZE];

void load_tile(double *tile, int seed) {
    for (int i = 0; i < SIZE; i++)
        tile[i] = sin(seed + i);
}

void filter_tile(double *tile, double *buffer) {
    for (int pass = 0; pass < 400; pass++) {
        buffer[0] = tile[0];
        for (int i = 1; i < SIZE; i++)
            buffer[i] = (buffer[i - 1] + tile[i]) / 2.01;
        memcpy(tile, buffer, SIZE * sizeof *tile);
    }
}

int main(int argc, char **argv) {
    int own_buffers = argc > 1 && strcmp(argv[1], "private") == 0;
#pragma omp parallel
#pragma omp single
    for (int t = 0; t < TILES; t++) {
        double *tile = tiles[t], *buffer = scratch[own_buffers ? t : 0];
#pragma omp task depend(out : tile[0])
        load_tile(tile, t);
#pragma omp task depend(inout : tile[0], buffer[0])
        filter_tile(tile, buffer);
    }
    printf("%g\n", tiles[TILES - 1][7]);
}
