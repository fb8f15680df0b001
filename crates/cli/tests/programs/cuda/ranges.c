/* Uses NVTX with no GPU, and prints what its pushes and pops return. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *end(void *range) {
    nvtxNameOsThreadA((uint32_t)gettid(), "ender");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(domain, "sweep");
    nvtxRangeId_t range = nvtxRangeStartA("request");
    for (int i = 0; i < 3; i++) {
        printf("%d\n", nvtxRangePushA("step"));
        nvtxDomainRangePushEx(domain, &event);
        /* Each domain's ranges nest by themselves, so this ends `step`. */
        printf("%d\n", nvtxRangePop());
        nvtxMarkW(L"caf\u00e9");
        nvtxDomainRangePop(domain);
    }
    nvtxRangePop();
    pthread_t other;
    pthread_create(&other, NULL, end, &range);
    pthread_join(other, NULL);
}
