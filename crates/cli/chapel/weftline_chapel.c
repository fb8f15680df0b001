/* Passes the Chapel runtime's callbacks on to the library that `weftline run` preloads. `weftline
 * cc chpl` links it in, and so it is compiled against the headers of the runtime that it is used
 * with. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>

#include "chplrt.h"
#include "chpltypes.h"

#include "chpl-comm-callbacks.h"
#include "chpl-comm.h"
#include "chpl-linefile-support.h"
#include "chpl-tasks-callbacks.h"
#include "chpl-tasks.h"
#include "chplcgfns.h"

/* For each line of the program: its file, its number, what it puts, and what it gets. */
#ifndef WEFTLINE_VARIABLES
#define WEFTLINE_VARIABLES ""
#endif

/* Programs keep the copy that they were built with, so this only grows at its end. */
typedef struct {
    uint32_t what;
    uint32_t locale, locales;
    uint32_t peer;
    int32_t function;
    int32_t line;
    const char *file;
    /* The task that the event is about, and the one that the thread runs. */
    uint64_t task, running;
    uint64_t bytes;
    const char *variables;
} event_t;

enum { CREATE, CREATE_ON, BEGIN, END, PUT, GET, ON, FAST_ON, EXIT };

static void (*tell)(const event_t *);

static void pass(event_t event, int32_t file) {
    event.locale = (uint32_t)chpl_nodeID;
    event.locales = (uint32_t)chpl_numNodes;
    event.file = chpl_lookupFilename(file);
    event.variables = WEFTLINE_VARIABLES;
    tell(&event);
}

/* The two ends of an `on` know only its function in common. */
static void pass_on(event_t event, chpl_fn_int_t function) {
    event.function = function;
    event.line = function < 0 ? 0 : chpl_finfo[function].lineno;
    pass(event, function < 0 ? 0 : chpl_finfo[function].fileno);
}

static void task_created(const chpl_task_cb_info_t *info) {
    const struct chpl_task_info_full *task = &info->iu.full;
    event_t event = {.task = task->id};
    /* An `on` that stays at its locale has a line. */
    if (task->is_executeOn && task->lineno == 0) {
        event.what = CREATE_ON;
        pass_on(event, task->fid);
    } else {
        event.what = CREATE;
        event.running = (uint64_t)chpl_task_getId();
        event.line = task->lineno;
        pass(event, task->filename);
    }
}

static void task_stepped(const chpl_task_cb_info_t *info) {
    event_t event = {.task = info->iu.id_only.id};
    event.what = info->event_kind == chpl_task_cb_event_kind_begin ? BEGIN : END;
    pass(event, 0);
}

static void communicated(const chpl_comm_cb_info_t *info) {
    const chpl_comm_cb_event_kind_t kind = info->event_kind;
    event_t event = {.peer = (uint32_t)info->remoteNodeID, .running = (uint64_t)chpl_task_getId()};
    event.what = kind <= chpl_comm_cb_event_kind_put_strd ? PUT : GET;
    if (kind >= chpl_comm_cb_event_kind_executeOn) {
        event.what = kind == chpl_comm_cb_event_kind_executeOn_fast ? FAST_ON : ON;
        event.bytes = info->iu.executeOn.arg_size;
        pass_on(event, info->iu.executeOn.fid);
    } else if (kind == chpl_comm_cb_event_kind_put_strd ||
               kind == chpl_comm_cb_event_kind_get_strd) {
        const struct chpl_comm_info_comm_strd *strided = &info->iu.comm_strd;
        event.bytes = strided->elemSize;
        for (int32_t level = 0; level <= strided->stridelevels; level++) {
            event.bytes *= strided->count[level];
        }
        event.line = strided->lineno;
        pass(event, strided->filename);
    } else {
        event.bytes = info->iu.comm.size;
        event.line = info->iu.comm.lineno;
        pass(event, info->iu.comm.filename);
    }
}

/* The linker sends the runtime's call here. Some communication layers then leave by _exit. */
void __real_chpl_comm_exit(int all, int status);
void __wrap_chpl_comm_exit(int all, int status);
void __wrap_chpl_comm_exit(int all, int status) {
    if (tell) {
        pass((event_t){.what = EXIT}, 0);
    }
    __real_chpl_comm_exit(all, status);
}

__attribute__((constructor)) static void install(void) {
    *(void **)&tell = dlsym(RTLD_DEFAULT, "weftline_chapel_event");
    if (!tell) {
        dlerror();
        return;
    }
    chpl_task_install_callback(chpl_task_cb_event_kind_create, chpl_task_cb_info_kind_full,
                               task_created);
    chpl_task_install_callback(chpl_task_cb_event_kind_begin, chpl_task_cb_info_kind_id_only,
                               task_stepped);
    chpl_task_install_callback(chpl_task_cb_event_kind_end, chpl_task_cb_info_kind_id_only,
                               task_stepped);
    for (int kind = 0; kind <= chpl_comm_cb_event_kind_executeOn_fast; kind++) {
        chpl_comm_install_callback((chpl_comm_cb_event_kind_t)kind, communicated);
    }
}
