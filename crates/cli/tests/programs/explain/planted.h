/* A program with one cause of slowness takes a case's name, 1 to plant the cause or 0 for the
 * twin with its fix, and a factor for the time in WORK. It sleeps, so it needs no core for each
 * thread.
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

/* The slow one's extra time, which the twin spreads over all CREW threads. */
static double extra(int is_slow) { return USUAL_MS * (planted ? is_slow : 1.0 / CREW); }

static double load(int is_slow) { return USUAL_MS + extra(is_slow); }

static void work(uint32_t region, double ms) {
    weftline_enter(region);
    nap(ms * factor);
    weftline_leave(region);
}

#define WORK(name, ms) work(WEFTLINE_REGION(name), ms)
