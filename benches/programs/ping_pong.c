/* `ping_pong TRIPS [TURNS]`: passes 8 bytes to and fro.
 *
 * With TURNS, it takes turns between the functions that a tracer sees and the library's own, and
 * prints the mean nanoseconds of a round trip through each. The time of a trip depends on where the
 * two cores lie, which on a virtual machine changes from run to run by more than a tracer adds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef int Send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Recv(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *);

static double play(Send *send, Recv *recv, long trips) {
    int rank;
    double ball = 0, start = MPI_Wtime();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long i = 0; i < trips; i++) {
        if (rank == 0)
            send(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        recv(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            send(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - start) * 1e9;
}

static void *from_library(const char *name) {
    Dl_info library;
    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &library))
        exit(1);
    return dlsym(dlopen(library.dli_fname, RTLD_LAZY), name);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long trips = argc > 1 ? atol(argv[1]) : 1;
    long turns = argc > 2 ? atol(argv[2]) : 0;
    if (turns < 1) {
        play(MPI_Send, MPI_Recv, trips);
        return MPI_Finalize();
    }
    Send *send = (Send *)from_library("PMPI_Send");
    Recv *recv = (Recv *)from_library("PMPI_Recv");
    double bare = 0, traced = 0;
    play(send, recv, trips / turns);
    for (long turn = 0; turn < turns; turn++) {
        bare += play(send, recv, trips / turns);
        traced += play(MPI_Send, MPI_Recv, trips / turns);
    }
    if (rank == 0)
        printf("%f %f\n", bare / (double)trips, traced / (double)trips);
    return MPI_Finalize();
}
