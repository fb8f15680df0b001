/* A program with one cause of slowness takes a case's name, 1 to plant the cause or 0 for the
 * balanced twin, and a factor for the time in WORK. It sleeps, so it needs no core for each thread.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weftline.h>

enum { ROUNDS = 2, USUAL_MS = 400 };

static const char *chosen;
static int planted;
static double factor;

static void choose(char **argv) {
    chosen = argv[1];
    planted = atoi(argv[2]);
    factor = atof(argv[3]);
}

static int is(const char *name) { return strcmp(chosen, name) == 0; }

static void nap(double ms) { usleep((useconds_t)(1000 * ms)); }

/* Twice the usual time for the slow one. */
static double load(int is_slow) { return USUAL_MS * (1 + (planted && is_slow)); }

static void work(uint32_t region, double ms) {
    weftline_enter(region);
    nap(ms * factor);
    weftline_leave(region);
}

#define WORK(name, ms) work(WEFTLINE_REGION(name), ms)
