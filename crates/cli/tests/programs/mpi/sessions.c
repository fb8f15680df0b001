/* A program that never calls MPI_Init, and has no MPI_COMM_WORLD. */
#include "expect.h"

int main(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comms[2];
    const int line = (MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), __LINE__);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_rank(group, &rank);
    MPI_Group_size(group, &size);
    open_facts(0);
    called("MPI_Session_init", line);
    for (int i = 0; i < 2; i++) {
        MPI(Comm_create_from_group, group, i ? "b" : "a", MPI_INFO_NULL, MPI_ERRORS_RETURN,
            &comms[i]);
        met(everyone(), NO_ROOT, 0, 0);
    }
    for (int i = 0; i < 2; i++) {
        MPI(Sendrecv, zeroes(), 1 + i, MPI_INT, 1 - rank, 0, room(0), 9, MPI_INT, MPI_ANY_SOURCE, 0,
            comms[i], MPI_STATUS_IGNORE);
        sent(1 - rank, 0, 4 + 4 * i), received(1 - rank, 0, 4 + 4 * i);
        MPI(Comm_free, &comms[i]);
    }
    MPI_Group_free(&group);
    MPI(Session_finalize, &session);
    return 0;
}
