/* With FIRST or SECOND, a plugin with MPI, each with the same code from another line. Without, a
 * program with no MPI, which loads its arguments in turn. It closes each, but for the first, which
 * starts MPI as it is loaded. */
#if defined(FIRST) || defined(SECOND)
#include <mpi.h>

__attribute__((constructor)) static void loaded(void) {
    int is_running;
    MPI_Initialized(&is_running);
    if (!is_running) {
        MPI_Init(0, 0);
    }
}

#ifdef FIRST
int go(void) { return MPI_Barrier(MPI_COMM_WORLD); } /* the first plugin */
#else
int go(void) { return MPI_Barrier(MPI_COMM_WORLD); } /* the second plugin */
#endif

int finish(void) { return MPI_Finalize(); }
#else
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *kept = dlopen(argv[1], RTLD_LAZY);
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], i % 3 ? RTLD_LAZY : RTLD_NOW);
        int (*go)(void) = (int (*)(void))dlsym(plugin, "go");
        printf("%p\n", (void *)go);
        if (go() != 0 || dlclose(plugin) != 0) {
            return 1;
        }
    }
    return ((int (*)(void))dlsym(kept, "finish"))();
}
#endif
