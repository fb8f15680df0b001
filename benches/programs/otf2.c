/* `otf2 FOLDER PAIRS`: writes enters and leaves with libotf2, stamped with the recorder's clock.
 * Prints the CPU nanoseconds of a pair, with the writing of the file. */
#include "clock.h"
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

static OTF2_FlushType before_flush(void *user, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool last) {
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    long pairs = atol(argv[2]);
    OTF2_Archive *archive = OTF2_Archive_Open(
        argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
        OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks callbacks = {.otf2_pre_flush = before_flush, .otf2_post_flush = NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, 0);
    if (writer == NULL)
        return 1;

    uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < pairs; i++) {
        OTF2_EvtWriter_Enter(writer, NULL, ticks(), 1);
        OTF2_EvtWriter_Leave(writer, NULL, ticks(), 1);
    }
    if (OTF2_Archive_CloseEvtWriter(archive, writer) != OTF2_SUCCESS)
        return 1;
    printf("%f\n", (double)(nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start) / (double)pairs);
    OTF2_Archive_CloseEvtFiles(archive);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
