/* One thread of rank 1 takes the first message, and is held up in its receive by the error handler.
 * Another takes the second, and the rank is killed. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static sem_t is_stuck;

static void hold_up(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    sem_post(&is_stuck);
    pause();
}

static void *truncate_first(void *room) {
    MPI_Recv(room, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return room;
}

int main(void) {
    static char bytes[20];
    int rank, level;
    pthread_t thread;
    MPI_Errhandler handler;
    MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(bytes, 20, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Send(bytes, 10, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        pause();
    }
    sem_init(&is_stuck, 0, 0);
    MPI_Comm_create_errhandler(hold_up, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    pthread_create(&thread, 0, truncate_first, bytes);
    sem_wait(&is_stuck);
    MPI_Recv(bytes, 20, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return raise(SIGKILL);
}
