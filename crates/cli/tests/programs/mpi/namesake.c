/* With LIBRARY, arithmetic on multiple-precision integers, whose names Fortran might give to MPI's
 * functions. Without, a program that uses it beside MPI. */
#include <stdio.h>

long mpi_get(double scale, long value);

#ifdef LIBRARY
long mpi_get(double scale, long value) { return (long)scale * value; }
#else
#include <mpi.h>

int main(void) {
    MPI_Init(NULL, NULL);
    printf("%ld\n", mpi_get(3, 1L << 40));
    return MPI_Finalize();
}
#endif
