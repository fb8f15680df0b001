/* Calls MPI twice from each of 20,480 places, which is more than the recorder has slots for. */
#include <mpi.h>

#define ONCE MPI_Waitall(0, 0, 0);
#define TIMES_4(x) x x x x
#define TIMES_64(x) TIMES_4(TIMES_4(TIMES_4(x)))
#define TIMES_4096(x) TIMES_64(TIMES_64(x))

int main(void) {
    MPI_Init(0, 0);
    for (int round = 0; round < 2; round++) {
        TIMES_4(TIMES_4096(ONCE)) /* the early sites */
        TIMES_4096(ONCE)          /* the late sites */
    }
    return MPI_Finalize();
}
