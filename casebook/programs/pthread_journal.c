// Each worker flushes every result to its journal on disk, unless given `lazy`.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int lazy;

double price_option(int id) {
    double sum = 0;
    for (int i = 0; i < 12000; i++)
        sum += exp(-1e-4 * i - 1e-3 * id);
    return sum;
}

void save_result(FILE *journal, int id, double price) {
    fprintf(journal, "%d %f\n", id, price);
    if (!lazy && (fflush(journal) != 0 || fsync(fileno(journal)) != 0))
        perror("journal");
}

void *worker(void *path) {
    FILE *journal = fopen(path, "w");
    if (!journal)
        return path;
    for (int id = 0; id < 3000; id++)
        save_result(journal, id, price_option(id));
    fclose(journal);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t a, b;
    void *a_failed, *b_failed;
    lazy = argc > 1 && strcmp(argv[1], "lazy") == 0;
    pthread_create(&a, NULL, worker, "a.journal");
    pthread_create(&b, NULL, worker, "b.journal");
    pthread_join(a, &a_failed);
    pthread_join(b, &b_failed);
    return a_failed || b_failed;
}
