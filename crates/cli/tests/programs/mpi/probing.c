/* Prints which MPI functions exist, as programs that adapt to their library find out. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern int MPI_Finalize(void) __attribute__((weak));
extern void MPI_Send_c(void) __attribute__((weak));
extern void MPI_Isendrecv(void) __attribute__((weak));
extern void mpi_send_(void) __attribute__((weak));

int main(void) {
    printf("%d %d %d %d\n", !!MPI_Init, !!MPI_Send_c, !!MPI_Isendrecv, !!mpi_send_);
    if (MPI_Init) {
        MPI_Init(NULL, NULL);
        printf("%d %d\n", !!dlsym(RTLD_DEFAULT, "MPI_Recv"), !!dlsym(RTLD_DEFAULT, "PMPI_Recv_c"));
        MPI_Finalize();
    }
    return 0;
}
