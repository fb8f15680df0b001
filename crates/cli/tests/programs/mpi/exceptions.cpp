// An error handler that throws, through the library and whatever stands before it.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include "expect.h"
#include <stdexcept>

namespace {

void raise_error(MPI_Comm *, int *, ...) { throw std::runtime_error("refused"); }

} // namespace

int main() {
    MPI_Errhandler handler;
    START();
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    bool caught = false;
    try {
        MPI(Send, nullptr, 1, MPI_INT, 1 - rank, 0, WORLD);
    } catch (const std::runtime_error &) {
        caught = true;
    }
    CHECK(caught);
    rank == 0 ? SEND(5, 1, 0) : RECV(5, 0, 0);
    BARRIER();
    return FINISH();
}
