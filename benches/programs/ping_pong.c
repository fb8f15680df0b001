/* `ping_pong TRIPS [TURNS]`: passes 8 bytes to and fro.
 *
 * With TURNS, it takes turns between the functions that a tracer sees and the library's own, and
 * prints the mean nanoseconds of a round trip through each. The time of a trip depends on where the
 * two cores lie, which on a virtual machine changes from run to run by more than a tracer adds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* The recorder changes the library's table of symbols in memory, so this reads the one in its file.
 */
static void *from_library(const char *name) {
    Dl_info library;
    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &library))
        exit(1);
    int descriptor = open(library.dli_fname, O_RDONLY);
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    const char *file = mmap(0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    const Elf64_Ehdr *header = (const void *)file;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name, name) == 0)
            return (char *)library.dli_fbase + symbols[i].st_value;
    exit(1);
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
