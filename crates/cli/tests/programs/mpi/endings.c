/* Exchanges messages, and then rank 1 ends in the way that the argument names. */
#include "expect.h"
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    CHECK(argc == 2);
    START();
    for (int bytes = 1; bytes <= 10; bytes++) {
        rank == 0 ? SEND(bytes, 1, 0) : RECV(bytes, 0, 0);
    }
    if (rank == 1) {
        if (strcmp(argv[1], "abort") == 0) {
            MPI_Abort(WORLD, 7);
        } else if (strcmp(argv[1], "crash") == 0) {
            raise(SIGSEGV);
        } else if (strcmp(argv[1], "kill") == 0) {
            raise(SIGKILL);
        }
        puts("waiting");
        fflush(stdout);
    }
    for (;;) {
        pause();
    }
}
