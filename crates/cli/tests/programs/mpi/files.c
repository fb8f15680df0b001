/* File I/O, which libraries carry out with MPI calls of their own that must not be recorded. */
#include "expect.h"

#define MOVED(out, in) met(everyone(), NO_ROOT, out, in)

static void together(MPI_File file) {
    MPI_Request request;
    const int value = 7 + rank;
    MPI(File_write_at_all, file, rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MOVED(4, 0);
    MPI(File_sync, file), MOVED(0, 0);
    BARRIER();
    MPI(File_read_at_all, file, 0, room(0), 2, MPI_INT, MPI_STATUS_IGNORE), MOVED(0, 8);
    CHECK(((int *)room(0))[1 - rank] == 8 - rank);
    BARRIER();
    MPI(File_write_all, file, zeroes(), 3, MPI_INT, MPI_STATUS_IGNORE), MOVED(12, 0);
    MPI(File_read_all_begin, file, room(0), 4, MPI_INT), MOVED(0, 16);
    MPI(File_read_all_end, file, room(0), MPI_STATUS_IGNORE);
    MPI(File_iwrite_at_all, file, 10 * rank, zeroes(), 5, MPI_INT, &request), MOVED(20, 0);
    MPI(Wait, &request, MPI_STATUS_IGNORE);
    MPI(File_write_ordered, file, zeroes(), 6, MPI_INT, MPI_STATUS_IGNORE), MOVED(24, 0);
}

static void alone(MPI_File file) {
    MPI_Request requests[2];
    MPI_Offset length;
    MPI(File_seek, file, 50 * rank, MPI_SEEK_SET);
    MPI(File_write, file, zeroes(), 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI(File_read_at, file, 0, room(0), 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI(File_write_shared, file, zeroes(), 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI(File_iread, file, room(0), 1, MPI_INT, &requests[0]);
    MPI(File_iwrite_at, file, 200 + rank, zeroes(), 1, MPI_INT, &requests[1]);
    MPI(Waitall, 2, requests, no_statuses());
    MPI(File_get_size, file, &length);
}

int main(void) {
    MPI_File file;
    START();
    MPI(File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
        MOVED(0, 0);
    MPI(File_set_size, file, 1000), MOVED(0, 0);
    BARRIER();
    MPI(File_set_view, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MOVED(0, 0);
    together(file);
    alone(file);
    MPI(File_close, &file), MOVED(0, 0);
    BARRIER();
    if (rank == 0) {
        MPI(File_delete, "data", MPI_INFO_NULL);
    }
    return FINISH();
}
