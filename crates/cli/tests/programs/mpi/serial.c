/* With LIBRARY, a stand-in for MPI with an ABI of its own. Without, a program that uses it. */
#include <stdio.h>

int MPI_Init(const int *argc, char ***argv);
int MPI_Sendrecv(const long *out, int count, int type, int to, int tag, long *in, int room,
                 int room_type, int from, int wanted, int comm, int *status);

#ifdef LIBRARY
int MPI_Init(const int *argc, char ***argv) { return argc != NULL || argv != NULL; }

int MPI_Sendrecv(const long *out, int count, int type, int to, int tag, long *in, int room,
                 int room_type, int from, int wanted, int comm, int *status) {
    *in = *out;
    *status = count + type + to + tag + room + room_type + from + wanted + comm;
    return 3;
}
#else
int main(void) {
    long out = 42, in = 0;
    int status = 0;
    int started = MPI_Init(NULL, NULL);
    int code = MPI_Sendrecv(&out, 1, 2, 3, 4, &in, 5, 6, 7, 8, 9, &status);
    printf("%d %d %ld %d\n", started, code, in, status);
    return 0;
}
#endif
