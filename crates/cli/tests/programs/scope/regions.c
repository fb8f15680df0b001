/* 100 steps, each with 200 ticks and a solve that holds 3 more. Every tenth solve takes 20 ms.
 * Then a tree of tasks: 4 branches, each with a twig, which has 2 leaves. */
#include <stdio.h>
#include <unistd.h>
#include <weftline.h>

static void ticks(int count) {
    uint32_t tick = weftline_region("Grid::tick", "grid.cpp", 7), key = weftline_key("tick");
    for (int done = 0; done < count; done++) {
        weftline_enter(tick);
        weftline_arg_int(key, done);
        weftline_leave(tick);
    }
}

static void grow(int depth) {
    const char *names[] = {"branch", "twig", "leaf"};
    const int counts[] = {4, 1, 2};
    for (int child = 0; child < counts[depth]; child++) {
        weftline_task_t task = weftline_task_create(weftline_region(names[depth], "", 0), 0);
        weftline_task_start(task);
        if (depth < 2) {
            grow(depth + 1);
        }
        weftline_task_stop(task);
    }
    weftline_join_begin();
    weftline_join_end(WEFTLINE_CHILDREN);
}

int main(void) {
    uint32_t step = weftline_region("step", "main.c", 10);
    uint32_t solve = weftline_region("solve", "main.c", 20);
    for (int number = 0; number < 100; number++) {
        weftline_enter(step);
        ticks(200);
        weftline_arg_int(weftline_key("step"), number);
        weftline_enter(solve);
        ticks(3);
        if (number % 10 == 5) {
            usleep(20000);
        }
        weftline_leave(solve);
        weftline_leave(step);
    }
    grow(0);
    puts("done");
    return 0;
}
