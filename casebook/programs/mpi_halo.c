// An ocean model exchanges halos without blocking. The north has sea ice, which costs more.
// The argument is the number of rows that the northern rank owns.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 256, COLUMNS = 512, ICY_ROWS = 64, STEPS = 600 };
static double heat[ROWS + 2][COLUMNS];

__attribute__((noinline)) static void diffuse(int first, int last) {
    for (int row = first; row <= last; row++)
        for (int i = 0; i < COLUMNS; i++)
            heat[row][i] = cos(0.5 * (heat[row - 1][i] + heat[row + 1][i]));
}

__attribute__((noinline)) static void freeze(int first, int last) {
    for (int row = first; row <= last && row <= ICY_ROWS; row++)
        for (int pass = 0; pass < 2; pass++)
            for (int i = 0; i < COLUMNS; i++)
                heat[row][i] = cos(heat[row][i]);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, border = argc > 1 ? atoi(argv[1]) : ROWS / 2;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int first = rank ? border + 1 : 1, last = rank ? ROWS : border;
    int edge = rank ? first : last, halo = rank ? first - 1 : last + 1;
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Irecv(heat[halo], COLUMNS, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(heat[edge], COLUMNS, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        diffuse(first, last);
        freeze(first, last);
    }
    printf("%g\n", heat[edge][0]);
    MPI_Finalize();
    return 0;
}
