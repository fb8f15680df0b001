/* Reaches one call of MPI along many paths. Before each call it prints the lines that have led
 * there, the outermost first. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define CALL(call) (lines[depth++] = __LINE__, (call), depth--)

enum { STACK_BYTES = 256 << 10, PAINT = 0xa5 };
static int lines[64], depth, is_quiet;
static unsigned char *volatile kept;

static void tell(void) {
    for (int i = 0; i < depth && !is_quiet; i++)
        printf("%d%c", lines[i], i + 1 < depth ? ' ' : '\n');
}

APART static void wrapper(void) { CALL((tell(), MPI_Waitall(0, 0, 0))); /* the wrapped call */ }

/* Each level takes one of two lines, and leaves a stretch of the stack as it is. So different paths
 * end at one stack pointer, with the return addresses of earlier ones still in their places. */
APART static void descend(int levels, unsigned choices) {
    unsigned char untouched[choices & 1 ? 16 : 528];
    kept = untouched;
    if (levels == 0)
        CALL(wrapper());
    else if (choices & 2)
        CALL(descend(levels - 1, choices >> 2));
    else
        CALL(descend(levels - 1, choices >> 2));
    kept = 0;
}

APART static void wander(void) {
    for (int i = 0; i < 400; i++)
        CALL(descend(rand() % 3, (unsigned)rand()));
}

static void *wander_in_thread(void *nothing) {
    wander();
    return nothing;
}

/* Runs a coroutine whose stack ends at a page that cannot be read. Returns how much of it was used.
 */
static size_t on_new_stack(void (*function)(void)) {
    int access = PROT_READ | PROT_WRITE;
    // cppcheck-suppress invalidFunctionArg
    unsigned char *stack = mmap(0, 2 * STACK_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t here, there;
    mprotect(stack + STACK_BYTES, STACK_BYTES, PROT_NONE);
    memset(stack, PAINT, STACK_BYTES);
    // cppcheck-suppress getcontextCalled
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    there.uc_link = &here;
    // cppcheck-suppress makecontextCalled
    makecontext(&there, function, 0);
    // cppcheck-suppress swapcontextCalled
    swapcontext(&here, &there);
    size_t unused = 0;
    while (stack[unused] == PAINT)
        unused++;
    munmap(stack, 2 * STACK_BYTES);
    return STACK_BYTES - unused;
}

APART static void branch(int levels) {
    if (levels == 0) {
        CALL(wrapper());
        return;
    }
    CALL(branch(levels - 1));
    CALL(branch(levels - 1));
}

APART static void meet(void) { CALL(MPI_Barrier(MPI_COMM_WORLD)); /* the meeting */ }

APART static void receive(void) {
    CALL(MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

int main(int argc, char **argv) {
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    is_quiet = strcmp(argv[1], "wander") != 0;
    if (!is_quiet) {
        pthread_t thread;
        CALL(wander());
        pthread_create(&thread, 0, wander_in_thread, 0);
        pthread_join(thread, 0);
        on_new_stack(wander);
        on_new_stack(wander);
    } else if (strcmp(argv[1], "recurse") == 0) {
        branch(15);
        meet();
    } else if (strcmp(argv[1], "measure") == 0) {
        wrapper();
        printf("%zu\n", on_new_stack(wrapper));
    } else if (strcmp(argv[1], "late") == 0) {
        for (int i = 0; i < 5; i++) {
            usleep(rank == 0 ? 100000 : 1);
            meet();
            usleep(rank == 0 ? 100000 : 1);
            meet();
        }
    } else if (rank == 0) {
        meet();
        sleep(3);
        MPI_Abort(MPI_COMM_WORLD, 1);
    } else if (rank == 1) {
        CALL(meet());
        CALL(receive());
    } else {
        CALL(meet());
        CALL(receive());
    }
    return MPI_Finalize();
}
