/* A library for `loader.c`. */
int spawn(void) {
    int done = 0;
#pragma omp parallel num_threads(2) shared(done)
    for (int i = 0; i < 5; i++) {
#pragma omp task shared(done)
        __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
    }
    return done;
}
