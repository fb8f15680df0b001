/* `ranks CASE` keeps all ranks busy for a second, and may do more before or after MPI. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void compute(void) {
    for (double end = seconds() + 1; seconds() < end;)
        ;
}

int main(int argc, char **argv) {
    const char *chosen = argv[argc - 1], *rank = getenv("OMPI_COMM_WORLD_RANK");
    int is_first = rank && strcmp(rank, "0") == 0;
    if (strcmp(chosen, "before") == 0)
        compute();
    if (strcmp(chosen, "sleep") == 0 || (strcmp(chosen, "straggler") == 0 && is_first))
        sleep(1);
    MPI_Init(&argc, &argv);
    compute();
    MPI_Finalize();
    if (strcmp(chosen, "after") == 0 && is_first)
        compute();
}
