/* Passes messages round a ring for so many milliseconds. Each turn is an instant with the true
 * time. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <weftline.h>

static uint64_t truth(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int main(int argc, char **argv) {
    int rank, size, goes_on = 1;
    /* MPICH 4.0 over UCX misplaces a window that is not aligned. */
    _Alignas(64) int shared = 0;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const uint32_t turn = WEFTLINE_REGION("turn"), baton = WEFTLINE_REGION("baton");
    const uint32_t before = weftline_key("before"), after = weftline_key("after");
    const uint64_t end = truth() + 1000000 * (uint64_t)atol(argv[1]);
    const int next = (rank + 1) % size, last = (rank + size - 1) % size;
    for (int turns = 0; goes_on; turns++) {
        const uint64_t time = truth();
        weftline_instant(turn);
        weftline_arg_uint(after, truth());
        weftline_arg_uint(before, time);
        weftline_count(weftline_counter("turns", ""), turns);
        weftline_link_from(baton, (uint64_t)turns * size + rank, 0);
        MPI_Sendrecv_replace(&shared, 1, MPI_INT, next, turns % 3, last, turns % 3, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        weftline_link_to(baton, (uint64_t)turns * size + last);
        MPI_Sendrecv_replace(&shared, 1, MPI_INT, last, 0, next, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        usleep(rank == 1 ? 3000 : 100);
        goes_on = truth() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    MPI_Win_create(&shared, sizeof shared, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    return MPI_Finalize() || shared != last;
}
