/* Stands in for CUPTI, with the types of its real headers. It serves one thread.
 *
 * As the real one does, it has one subscriber, reports the driver's launch within the runtime's,
 * and keeps a buffer until that is full or flushed. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stand_in.h"

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 Kernel;
#else
typedef CUpti_ActivityKernel9 Kernel;
#endif

#define RUNTIME(name) [CUPTI_RUNTIME_TRACE_CBID_##name] = #name
static const char *const names[CUPTI_RUNTIME_TRACE_CBID_SIZE] = {
    RUNTIME(cudaLaunchKernel_v7000), RUNTIME(cudaDeviceSynchronize_v3020),
    RUNTIME(cudaMalloc_v3020),       RUNTIME(cudaFree_v3020),
    RUNTIME(cudaMemcpyAsync_v3020),  RUNTIME(cudaMemsetAsync_v3020),
    RUNTIME(cudaEventRecord_v3020),  RUNTIME(cudaStreamWaitEvent_v3020),
    RUNTIME(cudaGraphLaunch_v10000), RUNTIME(cudaGetLastError_v3020),
};

static CUpti_CallbackFunc callback;
static char is_called[CUPTI_CB_DOMAIN_SIZE][2048], is_kept[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size, used;

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = getenv("VERSION") ? (uint32_t)atoi(getenv("VERSION")) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc wanted, void *data) {
    (void)data;
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = wanted;
    *handle = (CUpti_SubscriberHandle)is_called;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    if (handle != (CUpti_SubscriberHandle)is_called)
        abort();
    callback = NULL;
    memset(is_called, 0, sizeof is_called);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (handle != (CUpti_SubscriberHandle)is_called)
        abort();
    is_called[domain][id] = (char)enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        *name = id < CUPTI_RUNTIME_TRACE_CBID_SIZE ? names[id] : NULL;
    else
        *name = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel ? "cuLaunchKernel" : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    is_kept[kind] = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    is_kept[kind] = 0;
    return CUPTI_SUCCESS;
}

/* Every record takes this much room. */
typedef union {
    Kernel kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 set;
} Record;

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t length, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(Record) : bytes;
    if (next >= bytes + length)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    (void)context;
    (void)stream;
    *count = getenv("DROPPED") ? (size_t)atoi(getenv("DROPPED")) : 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    (void)flag;
    if (buffer)
        complete(NULL, 0, buffer, size, used);
    buffer = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds) {
    (void)milliseconds;
    return CUPTI_SUCCESS;
}

void stand_in_init(void) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    if (tool && ((int (*)(void))dlsym(tool, "InitializeInjection"))() != 1)
        abort();
}

uint64_t stand_in_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void stand_in_spin(uint64_t until) {
    while (stand_in_now() < until)
        ;
}

static void tell(CUpti_CallbackDomain domain, uint32_t function, CUpti_ApiCallbackSite site,
                 uint32_t correlation) {
    CUpti_CallbackData data = {.callbackSite = site, .correlationId = correlation};
    if (is_called[domain][function])
        callback(NULL, domain, function, &data);
}

void stand_in_call(CUpti_ApiCallbackSite site, uint32_t function, uint32_t correlation) {
    tell(CUPTI_CB_DOMAIN_RUNTIME_API, function, site, correlation);
    if (site == CUPTI_API_ENTER && function == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
        const uint32_t launch = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
        tell(CUPTI_CB_DOMAIN_DRIVER_API, launch, CUPTI_API_ENTER, correlation);
        tell(CUPTI_CB_DOMAIN_DRIVER_API, launch, CUPTI_API_EXIT, correlation);
    }
}

static void add(Record record) {
    size_t most;
    if (!is_kept[record.kernel.kind])
        return;
    if (used + sizeof record > size)
        cuptiActivityFlushAll(0);
    if (!buffer) {
        request(&buffer, &size, &most);
        used = 0;
    }
    memcpy(buffer + used, &record, sizeof record);
    used += sizeof record;
}

#define PLACE                                                                                      \
    .start = start, .end = end, .deviceId = stream / 1000, .streamId = stream % 1000,              \
    .correlationId = correlation

void stand_in_kernel(const char *name, uint32_t stream, uint32_t correlation, uint64_t start,
                     uint64_t end) {
    add((Record){.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, PLACE}});
}

/* `kinds` are the direction, and the memories of the source and the destination. With no direction
 * it is a memset. */
void stand_in_copy(const unsigned kinds[3], uint64_t bytes, uint32_t stream, uint32_t correlation,
                   uint64_t start, uint64_t end) {
#define COPY .copyKind = kinds[0], .srcKind = kinds[1], .dstKind = kinds[2], .bytes = bytes, PLACE
    if (kinds[0] == CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN)
        add((Record){.set = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, PLACE}});
    else if (kinds[0] == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        add((Record){.peer = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, COPY}});
    else
        add((Record){.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, COPY}});
}
