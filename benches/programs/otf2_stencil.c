/* `otf2_stencil FOLDER RANKS EVENTS CALLS`: writes with libotf2 about EVENTS events of a stencil
 * code, laid out as Score-P does, with mapping tables, clock offsets and a 2.1 GHz timer. A step
 * has CALLS nested calls of irregular length, an exchange with both neighbours, and a reduction.
 * Prints the events and the messages. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAIN, STEP, IRECV, ISEND, WAITALL, ALLREDUCE, KERNEL, REGIONS = KERNEL + 24 };
enum { HALO_BYTES = 8192, STEPS_A_READING = 8, MAX_DEPTH = 4 };
static const uint64_t ORIGIN = 7397466976977800, TICKS_A_SECOND = 2095197216;

static OTF2_EvtWriter *writer;
static uint64_t now, seed = 1;

static uint64_t draw(uint64_t below) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed >> 33) % below;
}

/* From 30 ns to 8 us later, and mostly short. */
static uint64_t later(void) { return now += 64 + draw(UINT64_C(64) << draw(9)); }

static void enter(uint32_t region) { OTF2_EvtWriter_Enter(writer, NULL, later(), region); }

static void leave(uint32_t region) { OTF2_EvtWriter_Leave(writer, NULL, later(), region); }

/* Makes `calls` calls in all. Each kernel calls a few others. */
static void compute(uint64_t calls, uint32_t caller, int depth) {
    while (calls > 0) {
        uint32_t kernel = (caller * 3 + 1 + (uint32_t)draw(3)) % (REGIONS - KERNEL);
        uint64_t inner = depth < MAX_DEPTH ? draw(calls) : 0;
        enter(KERNEL + kernel);
        compute(inner, kernel, depth + 1);
        leave(KERNEL + kernel);
        calls -= inner + 1;
    }
}

static void exchange(const uint32_t peers[2], uint64_t request, uint64_t all_sent) {
    for (uint32_t side = 0; side < 2; side++) {
        enter(IRECV);
        OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, later(), request + side);
        leave(IRECV);
    }
    for (uint32_t side = 0; side < 2; side++) {
        enter(ISEND);
        OTF2_EvtWriter_MpiIsend(writer, NULL, later(), peers[side], 0, side, HALO_BYTES,
                                request + 2 + side);
        leave(ISEND);
    }
    enter(WAITALL);
    now = now > all_sent ? now : all_sent;
    for (uint32_t side = 0; side < 2; side++) {
        OTF2_EvtWriter_MpiIrecv(writer, NULL, later(), peers[side], 0, 1 - side, HALO_BYTES,
                                request + side);
        OTF2_EvtWriter_MpiIsendComplete(writer, NULL, later(), request + 2 + side);
    }
    leave(WAITALL);
}

static void run(uint32_t rank, uint32_t ranks, uint64_t steps, uint64_t calls) {
    /* All ranks keep to this pace, which hardly a step overruns. */
    const uint64_t working = (2 * calls + 14) * 3000 + 40000, period = working + 60000;
    const uint32_t peers[2] = {(rank + ranks - 1) % ranks, (rank + 1) % ranks};
    now = ORIGIN;
    enter(MAIN);
    for (uint64_t step = 0; step < steps; step++) {
        enter(STEP);
        compute(calls, 0, 1);
        exchange(peers, 4 * step, ORIGIN + step * period + working);
        enter(ALLREDUCE);
        OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, later());
        uint64_t all_there = ORIGIN + (step + 1) * period;
        now = now > all_there ? now : all_there;
        OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, later(), OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                        OTF2_UNDEFINED_UINT32, 8 * ranks, 8 * ranks);
        leave(ALLREDUCE);
        later();
        if (step % STEPS_A_READING == 0) {
            OTF2_Type type = OTF2_TYPE_UINT64;
            OTF2_MetricValue value = {.unsigned_int = (100000 + draw(1000)) * 4096};
            OTF2_EvtWriter_Metric(writer, NULL, now, 0, 1, &type, &value);
        }
        OTF2_EvtWriter_Leave(writer, NULL, now, STEP);
    }
    leave(MAIN);
}

static void define_locally(OTF2_DefWriter *local, uint32_t rank) {
    uint32_t regions[REGIONS];
    for (uint32_t region = 0; region < REGIONS; region++)
        regions[region] = REGIONS - 1 - region;
    OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(REGIONS, regions, false);
    OTF2_DefWriter_WriteMappingTable(local, OTF2_MAPPING_REGION, map);
    OTF2_IdMap_Free(map);
    OTF2_DefWriter_WriteClockOffset(local, ORIGIN, rank % 7, 0);
    OTF2_DefWriter_WriteClockOffset(local, now, rank % 50, 0);
}

static uint32_t string(OTF2_GlobalDefWriter *global, const char *text) {
    static uint32_t strings;
    OTF2_GlobalDefWriter_WriteString(global, strings, text);
    return strings++;
}

static void define(OTF2_GlobalDefWriter *global, uint32_t ranks, uint64_t events_a_rank) {
    static const char *const NAMES[] = {"main",      "step",        "MPI_Irecv",
                                        "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
    char name[32];
    OTF2_GlobalDefWriter_WriteClockProperties(global, TICKS_A_SECOND, ORIGIN, now - ORIGIN + 100000,
                                              OTF2_UNDEFINED_TIMESTAMP);
    uint32_t empty = string(global, ""), thread = string(global, "Master thread");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(global, 0, string(global, "node"), empty,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t id = 0; id < REGIONS; id++) {
        uint32_t region = REGIONS - 1 - id;
        snprintf(name, sizeof name, "kernel_%u", region - KERNEL);
        uint32_t text = string(global, region < KERNEL ? NAMES[region] : name);
        bool mpi = region >= IRECV && region < KERNEL;
        OTF2_GlobalDefWriter_WriteRegion(global, id, text, text, empty, OTF2_REGION_ROLE_FUNCTION,
                                         mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER,
                                         OTF2_REGION_FLAG_NONE, empty, 0, 0);
    }
    uint64_t *members = calloc(ranks, sizeof *members);
    if (members == NULL)
        exit(1);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        snprintf(name, sizeof name, "MPI Rank %u", rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(global, rank, string(global, name),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(global, rank, thread, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           events_a_rank, rank);
        members[rank] = rank;
    }
    OTF2_GlobalDefWriter_WriteGroup(global, 0, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks, members);
    OTF2_GlobalDefWriter_WriteGroup(global, 1, empty, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, ranks, members);
    free(members);
    OTF2_GlobalDefWriter_WriteComm(global, 0, string(global, "MPI_COMM_WORLD"), 1,
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    uint32_t member = 0, memory = string(global, "resident memory"), unit = string(global, "bytes");
    OTF2_GlobalDefWriter_WriteMetricMember(global, member, memory, empty, OTF2_METRIC_TYPE_OTHER,
                                           OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_UINT64,
                                           OTF2_BASE_DECIMAL, 0, unit);
    OTF2_GlobalDefWriter_WriteMetricClass(global, 0, 1, &member, OTF2_METRIC_SYNCHRONOUS,
                                          OTF2_RECORDER_KIND_CPU);
}

static OTF2_FlushType before_flush(void *user, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool last) {
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

int main(int argc, char **argv) {
    if (argc != 5 || atoi(argv[2]) < 1)
        return 2;
    uint32_t ranks = (uint32_t)atoi(argv[2]);
    uint64_t calls = (uint64_t)atol(argv[4]), events_a_rank = 0;
    uint64_t steps = (uint64_t)atol(argv[3]) / ranks / (2 * calls + 24);
    OTF2_Archive *archive =
        OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks callbacks = {.otf2_pre_flush = before_flush, .otf2_post_flush = NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        writer = OTF2_Archive_GetEvtWriter(archive, rank);
        OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, rank);
        if (writer == NULL || local == NULL)
            return 1;
        run(rank, ranks, steps, calls);
        define_locally(local, rank);
        OTF2_EvtWriter_GetNumberOfEvents(writer, &events_a_rank);
        if (OTF2_Archive_CloseEvtWriter(archive, writer) != OTF2_SUCCESS ||
            OTF2_Archive_CloseDefWriter(archive, local) != OTF2_SUCCESS)
            return 1;
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    define(OTF2_Archive_GetGlobalDefWriter(archive), ranks, events_a_rank);
    printf("%" PRIu64 " %" PRIu64 "\n", events_a_rank * ranks, 2 * steps * ranks);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
