/* `otf2_read ANCHOR`: reads an archive whose locations count from 0 with libotf2's global reader,
 * and does nothing with its events. Prints how many there were. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define EMPTY(name, ...)                                                                           \
    static OTF2_CallbackCode name(OTF2_LocationRef location, OTF2_TimeStamp time, void *user,      \
                                  OTF2_AttributeList *attributes, __VA_ARGS__) {                   \
        return OTF2_CALLBACK_SUCCESS;                                                              \
    }

EMPTY(on_region, OTF2_RegionRef region)
EMPTY(on_request, uint64_t request)
EMPTY(on_message, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t request)

int main(int argc, char **argv) {
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (reader == NULL)
        return 2;
    uint64_t locations = 0, count = 0;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_GetNumberOfLocations(reader, &locations);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, OTF2_Reader_GetGlobalDefReader(reader), &count);
    for (uint64_t location = 0; location < locations; location++)
        OTF2_Reader_SelectLocation(reader, location);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (uint64_t location = 0; location < locations; location++) {
        OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, location);
        OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count);
        OTF2_Reader_CloseDefReader(reader, local);
        OTF2_Reader_GetEvtReader(reader, location);
    }
    OTF2_GlobalEvtReader *global = OTF2_Reader_GetGlobalEvtReader(reader);
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();
    OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(callbacks, on_region);
    OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(callbacks, on_region);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_request);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_request);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_message);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_message);
    OTF2_Reader_RegisterGlobalEvtCallbacks(reader, global, callbacks, NULL);
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
    if (OTF2_Reader_ReadAllGlobalEvents(reader, global, &count) != OTF2_SUCCESS)
        return 1;
    printf("%" PRIu64 "\n", count);
    return OTF2_Reader_Close(reader) != OTF2_SUCCESS;
}
