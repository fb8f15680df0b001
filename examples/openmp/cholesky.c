/* A blocked Cholesky factorisation, whose tasks are ordered by `depend` alone.
 *
 *     cc -O2 -g -fopenmp cholesky.c -o cholesky -lm
 *     weftline run -- ./cholesky 12 64
 *
 * With N tiles a side there are N(N+1)(N+2)/6 tasks and (N-1)N(N+1)/2 dependences. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int tiles, size;
static double *matrix;

static double *tile(int row, int column) {
    return matrix + ((size_t)row * tiles + column) * size * size;
}

static double dot(const double *a, const double *b, int length) {
    double sum = 0;
    for (int k = 0; k < length; k++) {
        sum += a[k] * b[k];
    }
    return sum;
}

/* Replaces a by l, where a = l l'. */
static void factor(double *a) {
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            double rest = j > i ? 0 : a[i * size + j] - dot(a + i * size, a + j * size, j);
            a[i * size + j] = j < i ? rest / a[j * size + j] : sqrt(rest);
        }
    }
}

/* Replaces b by x, where x l' = b. */
static void solve(const double *l, double *b) {
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            b[i * size + j] -= dot(b + i * size, l + j * size, j);
            b[i * size + j] /= l[j * size + j];
        }
    }
}

/* Takes a b' from c. */
static void update(const double *a, const double *b, double *c) {
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            c[i * size + j] -= dot(a + i * size, b + j * size, size);
        }
    }
}

static void cholesky(void) {
    for (int k = 0; k < tiles; k++) {
        double *pivot = tile(k, k);
#pragma omp task depend(inout : pivot[0])
        factor(pivot);
        for (int i = k + 1; i < tiles; i++) {
            double *below = tile(i, k);
#pragma omp task depend(in : pivot[0]) depend(inout : below[0])
            solve(pivot, below);
        }
        for (int i = k + 1; i < tiles; i++) {
            double *left = tile(i, k), *diagonal = tile(i, i);
#pragma omp task depend(in : left[0]) depend(inout : diagonal[0])
            update(left, left, diagonal);
            for (int j = k + 1; j < i; j++) {
                double *upper = tile(j, k), *target = tile(i, j);
#pragma omp task depend(in : left[0], upper[0]) depend(inout : target[0])
                update(left, upper, target);
            }
        }
    }
}

static double *element(int i, int j) {
    return tile(i / size, j / size) + i % size * size + j % size;
}

int main(int argc, char **argv) {
    tiles = argc > 1 ? atoi(argv[1]) : 12;
    size = argc > 2 ? atoi(argv[2]) : 64;
    if (tiles < 1 || size < 1 || (long)tiles * size > 30000) {
        fprintf(stderr, "usage: cholesky [TILES [SIZE]], with a product from 1 to 30000\n");
        return 2;
    }
    int order = tiles * size;
    matrix = calloc((size_t)order * order, sizeof *matrix);
    if (!matrix) {
        perror("cholesky");
        return 1;
    }
    /* The factor of min(i, j) + 1 is a triangle of ones. */
    for (int i = 0; i < order; i++) {
        for (int j = 0; j <= i; j++) {
            *element(i, j) = j + 1;
        }
    }
#pragma omp parallel
#pragma omp single
    cholesky();

    double error = 0;
    for (int i = 0; i < order; i++) {
        for (int j = 0; j <= i; j++) {
            error += fabs(*element(i, j) - 1);
        }
    }
    printf("order %d, error %g\n", order, error);
    free(matrix);
    return error < 1e-9 ? 0 : 1;
}
