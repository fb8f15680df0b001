/* Each macro chooses a less common construct, and one parallel region. All print 45. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#define ONCE(index) for (int index = 0; index < 1; index++)

int main(void) {
    int sum = 0;
#if defined(TARGET)
#pragma omp target map(tofrom : sum)
#pragma omp parallel num_threads(3) reduction(+ : sum)
    sum = 15;
#elif defined(TEAMS)
#pragma omp teams num_teams(1)
#pragma omp parallel num_threads(3) reduction(+ : sum)
    sum = 15;
#elif defined(TASK_REDUCTION)
#pragma omp parallel num_threads(3) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
    sum += 15;
#elif defined(COPYPRIVATE)
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
        int part;
#pragma omp single copyprivate(part)
        part = 15;
        sum = part;
    }
#elif defined(SCAN)
    int sums[10];
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < 10; i++) {
        sum += i;
#pragma omp scan inclusive(sum)
        sums[i] = sum;
    }
    sum = sums[9];
#elif defined(DOACROSS)
    /* So many dimensions put some of the wait's arguments on the stack. */
#pragma omp parallel for ordered(8) schedule(static, 1)
    for (int i = 0; i < 10; i++)
        ONCE(a) ONCE(b) ONCE(c) ONCE(d) ONCE(e) ONCE(f) ONCE(g) {
#pragma omp ordered depend(sink : i - 1, a, b, c, d, e, f, g)
            int before = sum;
            usleep(2000);
            sum = before + i;
#pragma omp ordered depend(source)
        }
#elif defined(CANCEL)
#pragma omp parallel num_threads(3)
    {
#pragma omp atomic
        sum += 15;
#pragma omp barrier
#pragma omp cancel parallel
    }
#else
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 10; i++) {
        sum += i;
    }
#endif
    printf("%d\n", sum);
    return 0;
}
