/* Works in two states, of which the second begins when a file appears, and ends when that is gone.
 */
#include <unistd.h>
#include <weftline.h>

static void work(const char *name, const char *file, int is_there) {
    const uint32_t region = WEFTLINE_REGION(name);
    for (int turn = 0; turn < 6000 && (turn == 0 || (access(file, F_OK) == 0) == is_there);
         turn++) {
        weftline_enter(region);
        usleep(10000);
        weftline_leave(region);
    }
}

int main(int argc, char **argv) {
    work("early", argv[argc - 1], 0);
    work("late", argv[argc - 1], 1);
}
