/* Regions that sleep, each for less with some settings. It says if they mostly had those. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS 45

int main(void) {
    int pairs = 0, guided = 0, fixed = 0, nested = 0, chunk = 0;
    omp_sched_t kind, own_kind;
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, sum = 0;
    omp_set_schedule(omp_sched_static, 0);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel /* team */
        if (omp_get_thread_num() == 0) {
            const int team = omp_get_num_threads();
            pairs += team == 2;
            usleep(team == 2 ? 1000 : 30000);
            sum += a++ + b++ + c++ + d++ + e++ + f++ + g++ + h++ + i++;
#pragma omp parallel num_threads(1)
            nested++;
        }
#pragma omp parallel for schedule(runtime) num_threads(2) /* loop */
        for (int item = 0; item < 1; item++) {
            omp_get_schedule(&kind, &chunk);
            fixed = omp_get_num_threads();
            guided += kind == omp_sched_guided;
            usleep(kind == omp_sched_guided ? 1000 : 30000);
        }
        omp_get_schedule(&own_kind, &chunk);
        if (omp_get_max_threads() != 3 || own_kind != omp_sched_static || fixed != 2)
            abort();
    }
    printf("%d %d %d %ld\n", pairs > ROUNDS / 2, guided > ROUNDS / 2, nested, sum);
}
