/* A profiling layer of the program's own, which counts sends. */
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
    int code = PMPI_Send(data, count, type, to, tag, comm);
    sends++;
    return code;
}

int MPI_Finalize(void) {
    int code = PMPI_Finalize();
    if (sends > 0) {
        printf("the layer saw %d sends\n", sends);
    }
    return code;
}
