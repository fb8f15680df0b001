/* An OMPT tool that asks for the same callbacks as Weftline, and does nothing in them. */
#include <omp-tools.h>

static void nothing(void) {}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data) {
    static const ompt_callbacks_t events[] = {
        ompt_callback_thread_begin,   ompt_callback_thread_end,       ompt_callback_parallel_begin,
        ompt_callback_parallel_end,   ompt_callback_implicit_task,    ompt_callback_work,
        ompt_callback_task_create,    ompt_callback_task_schedule,    ompt_callback_dependences,
        ompt_callback_sync_region,    ompt_callback_sync_region_wait, ompt_callback_mutex_acquire,
        ompt_callback_mutex_acquired, ompt_callback_mutex_released};
    (void)device;
    (void)data;
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        ((ompt_set_callback_t)look_up("ompt_set_callback"))(events[i], nothing);
    }
    return 1;
}

static void finalize(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    (void)version;
    (void)runtime;
    return &tool;
}
