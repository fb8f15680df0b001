/* Rank 0 asks rank 1 small questions, with a bounded number unanswered. Sending each alone is slow,
 * and so is waiting for a buffer that cannot fill.
 *
 *     mpicc -O2 coalesce.c -o coalesce $(weftline config --cflags --libs)
 *     weftline run --profile -- mpiexec -n 2 ./coalesce [QUESTIONS] && weftline summary */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <weftline_policy.h>

#define MOST 256
#define UNANSWERED 150

/* Until an empty message comes. */
static void answer(void) {
    long numbers[MOST];
    for (int count = 1; count > 0;) {
        MPI_Status status;
        MPI_Recv(numbers, MOST, MPI_LONG, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_LONG, &count);
        long reply[2] = {count, 0};
        for (int index = 0; index < count; index++)
            reply[1] += numbers[index] % 7;
        if (count > 0)
            MPI_Send(reply, 2, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    }
}

static long ask(long questions) {
    const weftline_plan_t plan = {.name = "questions"};
    weftline_tuning_t *tuning = weftline_coalescing(&plan, MOST, 200000);
    long numbers[MOST], asked = 0, answered = 0, sum = 0;
    uint64_t since = 0;
    for (int held = 0; answered < questions;) {
        const int may_ask = asked < questions && asked - answered < UNANSWERED;
        if (may_ask) {
            if (held == 0)
                since = weftline_now();
            numbers[held++] = asked++;
        }
        if (weftline_coalescing_is_due(tuning, held, since)) {
            MPI_Send(numbers, held, MPI_LONG, 1, 0, MPI_COMM_WORLD);
            held = 0;
        }
        if (!may_ask && asked - answered > held) {
            long reply[2];
            MPI_Recv(reply, 2, MPI_LONG, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            weftline_tuning_count(tuning, reply[0]);
            answered += reply[0];
            sum += reply[1];
        }
    }
    MPI_Send(NULL, 0, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < 2) {
        fputs("Run this on two ranks.\n", stderr);
    } else if (rank == 1) {
        answer();
    } else if (rank == 0) {
        const double began = MPI_Wtime();
        const long sum = ask(argc > 1 ? atol(argv[1]) : 21000000);
        printf("%f s, and the answers add up to %ld\n", MPI_Wtime() - began, sum);
    }
    MPI_Finalize();
    return size < 2;
}
