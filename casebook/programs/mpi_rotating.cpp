// A flame goes round a ring of cells. Each rank is late in turn, and their totals are equal.
#include <cmath>
#include <cstdio>
#include <mpi.h>
#include <string>
#include <vector>

constexpr int cells = 4000;

struct Reactor {
    std::vector<double> heat = std::vector<double>(cells, 1.0);

    void react(int cell, int substeps) {
        for (int i = 0; i < substeps; i++)
            heat[cell] = 1 + std::sqrt(heat[cell]) / (2 + heat[cell]);
    }
};

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const bool cyclic = argc > 1 && std::string(argv[1]) == "cyclic";
    Reactor reactor;
    double hottest = 0;
    for (int step = 0; step < 40; step++) {
        for (int cell = 0; cell < cells; cell++) {
            const int owner = cyclic ? cell % size : cell * size / cells;
            const bool burning = cell * 4 / cells == step % 4;
            if (owner == rank)
                reactor.react(cell, burning ? 1500 : 150);
        }
        MPI_Allreduce(&reactor.heat[0], &hottest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    std::printf("%g\n", hottest);
    MPI_Finalize();
}
