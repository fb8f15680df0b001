/* Somebody else's OMPT tool, which says that it was started. */
#include <stdio.h>

static int initialize(void) {
    puts("the other tool");
    return 1;
}

static void finalize(void) {}

void *ompt_start_tool(void) {
    static struct {
        int (*initialize)(void);
        void (*finalize)(void);
        void *data;
    } tool = {initialize, finalize, NULL};
    return &tool;
}
