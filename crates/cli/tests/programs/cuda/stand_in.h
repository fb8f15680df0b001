/* What a program asks of the stand-in for CUDA's driver and CUPTI, in place of CUDA's functions. */
#include <cupti.h>
#include <stdint.h>

/* Loads the tool that CUDA_INJECTION64_PATH names, as cuInit does. */
void stand_in_init(void);
/* CUPTI's clock. */
uint64_t stand_in_now(void);
/* Enters or leaves a function of the runtime. */
void stand_in_call(CUpti_ApiCallbackSite site, uint32_t function, uint32_t correlation);
/* Spins until a time, as the driver does in a sync. */
void stand_in_spin(uint64_t until);
/* Each says that the device has done some work. A stream's number has its device in the thousands.
 */
void stand_in_kernel(const char *name, uint32_t stream, uint32_t correlation, uint64_t start,
                     uint64_t end);
void stand_in_copy(const unsigned kinds[3], uint64_t bytes, uint32_t stream, uint32_t correlation,
                   uint64_t start, uint64_t end);
