/* A tree of tasks, each of which waits for its children in one function, reached in two ways. */
#include <stdio.h>

static void grow(int depth);

static void await_children(void) {
#pragma omp taskwait
}

static void through_left(void) { await_children(); }

static void through_right(void) { await_children(); }

static void grow(int depth) {
    if (depth > 0) {
#pragma omp task
        grow(depth - 1);
#pragma omp task
        grow(depth - 1);
    }
    if (depth % 2 == 0)
        through_left();
    else
        through_right();
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
    grow(11);
    return puts("done") < 0;
}
