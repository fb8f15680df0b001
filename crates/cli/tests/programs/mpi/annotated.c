/* Uses the API before MPI starts, around MPI calls, and after MPI ends. */
#include "expect.h"
#include <weftline.h>

int main(void) {
    const uint32_t before = weftline_region("before", __FILE__, __LINE__);
    const uint32_t around = weftline_region("around", __FILE__, __LINE__);
    weftline_enter(before);
    weftline_leave(before);
    weftline_enter(around);
    START();
    rank == 0 ? SEND(1, 1, 0) : RECV(1, 0, 0);
    FINISH();
    weftline_leave(around);
    const uint32_t after = weftline_region("after", __FILE__, __LINE__);
    weftline_enter(after);
    weftline_leave(after);
    return 0;
}
