// The first rank sends a large field, and the second receives it only after its own work.
// With an argument, the second rank receives first.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 100000, STEPS = 40 };
static double field[CELLS], soil[CELLS];

__attribute__((noinline)) static void advance_air(void) {
    for (int pass = 0; pass < 10; pass++)
        for (int i = 0; i < CELLS; i++)
            field[i] = sin(field[i] + i * 1e-5);
}

__attribute__((noinline)) static void advance_soil(void) {
    for (int pass = 0; pass < 10; pass++)
        for (int i = 0; i < CELLS; i++)
            soil[i] = sin(soil[i] + i * 1e-5);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, early = argc > 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double total = 0;
    for (int step = 0; step < STEPS; step++) {
        if (rank == 0) {
            MPI_Send(field, CELLS, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            advance_air();
        } else {
            if (!early)
                advance_soil();
            MPI_Recv(field, CELLS, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (early)
                advance_soil();
        }
        double mine = field[step] + soil[step];
        MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%g\n", total);
    MPI_Finalize();
    return 0;
}
