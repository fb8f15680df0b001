/* For a library: 1 unit for the first array, and 3 for the second. */
#include "slow.h"

void kernel(double *first, double *second) {
    first[0] = slow(1, 1);
    second[0] = slow(2, 3);
}
