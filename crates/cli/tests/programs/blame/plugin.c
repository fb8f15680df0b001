/* A library whose one function is called NAME. */
#include "slow.h"

static volatile double sink;

void NAME(long ns) {
    for (long end = cpu_ns() + ns; cpu_ns() < end;) {
        for (int step = 0; step < 20000; step++) {
            sink += step;
        }
    }
}
