/* `host SCENARIO` uses the stand-in for a GPU. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

enum {
    LAUNCH = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
    COPY = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020,
    SYNC = CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
    MS = 1000000,
};

static uint32_t correlation;

static uint32_t call(uint32_t function) {
    stand_in_call(CUPTI_API_ENTER, function, ++correlation);
    stand_in_call(CUPTI_API_EXIT, function, correlation);
    return correlation;
}

static void run(const char *kernel, uint32_t stream, uint64_t length) {
    const uint32_t id = call(LAUNCH);
    const uint64_t start = stand_in_now();
    stand_in_spin(start + length);
    stand_in_kernel(kernel, stream, id, start, start + length);
}

static void kinds(void) {
    const unsigned copies[][3] = {{1, 2, 3}, {2, 3, 1}, {10, 3, 3}, {0, 0, 0}};
    nvtxRangePushA("step");
    nvtxRangePushA("forward");
    run("_Z5scaleIfEvPT_", 7, MS);
    run("_Z5scaleIfEvPT_", 7, MS);
    nvtxRangePop();
    run("plain", 7, MS);
    nvtxRangePop();
    run("plain", 1007, MS);
    for (unsigned i = 0; i < 4; i++) {
        const uint32_t id = call(COPY);
        const uint64_t start = stand_in_now();
        stand_in_copy(copies[i], 1000 << i, 8, id, start, start + 1);
    }
    call(CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020);
    /* The device's clock is behind. */
    const uint64_t before = stand_in_now() - MS;
    stand_in_kernel("early", 9, call(LAUNCH), before, before + 1000);
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {
    (void)data, (void)domain, (void)id, (void)call;
}

static void subscribe(void) {
    CUpti_SubscriberHandle handle;
    printf("%d\n", cuptiSubscribe(&handle, ignore, NULL));
}

/* NCCL's `ncclProfilerEventDescr_v4_t` and `ncclProfiler_v4_t`, whose header no package has. */
struct Event {
    uint8_t type;
    void *parent;
    int rank;
    union {
        struct {
            uint64_t sequence;
            const char *function;
            void *buffers[2];
            size_t count;
            int root;
            const char *datatype;
        } collective;
        struct {
            const char *function;
            void *buffer;
            const char *datatype;
            size_t count;
            int peer;
        } message;
    };
};
struct Plugin {
    const char *name;
    int (*init)(void **, int *, const char *, uint64_t, int, int, int, void *);
    int (*start)(void *, void **, struct Event *);
    int (*stop)(void *);
    int (*record)(void *, int, void *);
    int (*finalize)(void *);
};

__attribute__((noinline)) static void load_batch(uint64_t length) {
    for (const uint64_t end = stand_in_now() + length; stand_in_now() < end;)
        ;
}

/* Rank 1 loads for longer. In each step the ranks reduce 100 floats, and 0 sends 50 doubles. */
static void ranks(void) {
    // cppcheck-suppress invalidFunctionArg
    atomic_int *arrived = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    const int rank = fork() == 0;
    stand_in_init();
    const struct Plugin *plugin =
        dlsym(dlopen(getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW), "ncclProfiler_v4");
    void *context, *handle;
    int mask;
    plugin->init(&context, &mask, "world", 0xC0FFEE, 1, 2, rank, NULL);
    for (int turn = 0; turn < 20; turn++) {
        struct Event event = {.type = 2, .rank = rank};
        if (turn % 2 == 0) {
            load_batch(rank ? 30 * MS : 10 * MS);
            event.collective = (__typeof__(event.collective)){
                .sequence = turn / 2, .function = "AllReduce", .count = 100};
            event.collective.datatype = "ncclFloat32";
        } else {
            event.type = 4;
            event.message = (__typeof__(event.message)){rank ? "Recv" : "Send", NULL, "ncclFloat64",
                                                        50, 1 - rank};
        }
        const uint32_t id = call(LAUNCH);
        const uint64_t start = stand_in_now();
        if (mask & event.type && plugin->start(context, &handle, &event) == 0)
            plugin->stop(handle);
        stand_in_call(CUPTI_API_ENTER, SYNC, ++correlation);
        for (++*arrived; *arrived < 2 * (turn + 1);)
            ;
        stand_in_spin(stand_in_now() + MS / 10);
        const char *name = turn % 2 ? "ncclDevKernel_SendRecv" : "ncclDevKernel_AllReduce_Sum";
        stand_in_kernel(name, 20, id, start, stand_in_now());
        stand_in_spin(stand_in_now() + MS / 100);
        stand_in_call(CUPTI_API_EXIT, SYNC, correlation);
    }
    plugin->finalize(context);
    wait(NULL);
}

int main(int argc, char **argv) {
    const char *scenario = argv[argc - 1];
    if (strcmp(scenario, "ranks") == 0)
        return ranks(), 0;
    if (strcmp(scenario, "rival-first") == 0)
        subscribe();
    stand_in_init();
    if (strcmp(scenario, "kinds") == 0)
        return kinds(), 0;
    for (int i = 0; i < 100; i++)
        run("first", 7, strcmp(scenario, "killed") == 0 ? 5 * MS : 1000);
    if (strcmp(scenario, "killed") == 0)
        raise(SIGKILL);
    if (strcmp(scenario, "unfinished") == 0)
        stand_in_kernel("endless", 7, call(LAUNCH), stand_in_now(), 0);
    if (strcmp(scenario, "rival-later") == 0)
        subscribe();
    run("last", 7, 1000);
}
