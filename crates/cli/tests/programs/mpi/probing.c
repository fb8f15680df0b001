/* Prints which MPI functions exist, as programs that adapt to their library find out.
 *
 * With LIBRARY it is a plugin that does so when it is loaded. The program loads the libraries that
 * its arguments name, each after "local" or "global", and starts MPI if it then finds that.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern void MPI_Send_c(void) __attribute__((weak));
extern void MPI_Isendrecv(void) __attribute__((weak));
extern void mpi_send_(void) __attribute__((weak));

static void probe(void *scope) {
    const char *names[] = {"MPI_Init",  "PMPI_Send", "PMPI_Recv_c",   "MPI_Buffer_flush",
                           "mpi_send_", "MPI_SEND",  "mpi_send_f08_", "mpi_send"};
    printf("%d%d%d%d ", !!MPI_Init, !!MPI_Send_c, !!MPI_Isendrecv, !!mpi_send_);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        printf("%d", !!dlsym(scope, names[i]));
    }
    puts("");
}

#ifdef LIBRARY
__attribute__((constructor)) static void loaded(void) { probe(RTLD_DEFAULT); }
#else
int main(int argc, char **argv) {
    void *scope = RTLD_DEFAULT;
    probe(scope);
    for (int i = 1; i + 1 < argc; i += 2) {
        const int is_global = strcmp(argv[i], "global") == 0;
        void *library = dlopen(argv[i + 1], RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
        if (!library) {
            return 1;
        }
        probe(RTLD_DEFAULT);
        probe(library);
        if (!is_global && !dlsym(scope, "MPI_Init")) {
            scope = library;
        }
    }
    int (*init)(int *, char ***) = (int (*)(int *, char ***))dlsym(scope, "MPI_Init");
    if (init) {
        init(NULL, NULL);
        probe(RTLD_DEFAULT);
        ((int (*)(void))dlsym(scope, "MPI_Finalize"))();
    }
    return 0;
}
#endif
