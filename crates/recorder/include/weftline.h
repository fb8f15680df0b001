/* Weftline's API for C and C++. Build with `weftline config --cflags --libs`.
 *
 * Outside `weftline run`, every function costs a branch and records nothing.
 * All are safe to call from any thread, at any time, and after fork.
 *
 * Functions that take a name return its number. They take a lock, so call them
 * once and keep the result. Strings are copied, and may be NULL. One of over
 * 4096 bytes is cut and marked so, and names that differ stay apart. */
#ifndef WEFTLINE_H
#define WEFTLINE_H

#include <stdint.h>

/* Calling through the GOT spares the jump through the PLT. */
#if defined(__has_attribute)
#if __has_attribute(noplt)
#define WEFTLINE_HOT __attribute__((noplt))
#endif
#endif
#ifndef WEFTLINE_HOT
#define WEFTLINE_HOT
#endif

#if defined(__GNUC__)
#define WEFTLINE_INLINE __attribute__((always_inline))
#else
#define WEFTLINE_INLINE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Names a state, an instant or a kind of link. The same arguments give the same number. */
uint32_t weftline_region(const char *name, const char *file, uint32_t line);
/* The same, at this source line. */
#define WEFTLINE_REGION(name) weftline_region((name), __FILE__, __LINE__)

/* Gives a region the colour 0xRRGGBB. */
void weftline_colour(uint32_t region, uint32_t rgb);
/* Says that a thread in this region is waiting for others, which counts as idle time. */
void weftline_waits(uint32_t region);

/* Begins a state on this thread. States may nest or overlap. */
WEFTLINE_HOT void weftline_enter(uint32_t region);
/* Ends this thread's latest open state of that region. */
WEFTLINE_HOT void weftline_leave(uint32_t region);
/* Ends an earlier one, and leaves the `later` latest open. All of them must have begun while
 * recording was on. */
void weftline_leave_earlier(uint32_t region, uint32_t later);
/* Marks this moment. */
void weftline_instant(uint32_t region);

/* Not for programs: these spare the call where a scope leaves the region out. Code that defines
 * weftline_enter or weftline_leave itself must #undef it first. */
#if defined(__GNUC__) && defined(__x86_64__) && defined(__LP64__)
extern struct weftline_filter {
    const unsigned char *left_out; /* by region, or NULL with no scope */
    intptr_t open; /* from the thread pointer to a bit for each open state that is left out */
} weftline_filter_1;

static __inline__ WEFTLINE_INLINE void weftline_step_(uint32_t region, int enters) {
    const unsigned char *left_out = weftline_filter_1.left_out;
    if (left_out && left_out[region & 0x1ffffu]) {
        uint64_t open;
        __asm__ __volatile__("mov {%%fs:(%1), %0|%0, fs:[%1]}"
                             : "=r"(open)
                             : "r"(weftline_filter_1.open));
        open = enters ? (open | 1u) << 1 : open >> 2 << 1;
        __asm__ __volatile__("mov {%0, %%fs:(%1)|fs:[%1], %0}"
                             :
                             : "r"(open), "r"(weftline_filter_1.open)
                             : "memory");
    } else if (enters) {
        weftline_enter(region);
    } else {
        weftline_leave(region);
    }
}
static __inline__ void weftline_enter_(uint32_t region) { weftline_step_(region, 1); }
static __inline__ void weftline_leave_(uint32_t region) { weftline_step_(region, 0); }
#define weftline_enter(region) weftline_enter_(region)
#define weftline_leave(region) weftline_leave_(region)
#endif

/* Names an argument. */
uint32_t weftline_key(const char *name);
/* Each attaches a value to the instant that this thread marked just before, or else to its
 * latest open state. */
void weftline_arg_int(uint32_t key, int64_t value);
void weftline_arg_uint(uint32_t key, uint64_t value);
void weftline_arg_double(uint32_t key, double value);
void weftline_arg_string(uint32_t key, const char *value);

/* Names a value of this process that changes over time. */
uint32_t weftline_counter(const char *name, const char *unit);
/* Records its current value. */
void weftline_count(uint32_t counter, double value);

/* The two ends of an arrow, on any threads of any processes. Ends whose regions have one name
 * and whose ids are equal pair up in the order of time. */
void weftline_link_from(uint32_t region, uint64_t id, uint64_t bytes);
void weftline_link_to(uint32_t region, uint64_t id);

/* Turn recording off and on for the whole process, as MPI_Pcontrol(0) and (1) do. A state is
 * recorded, whole, if recording was on when it began. */
void weftline_pause(void);
void weftline_resume(void);
/* 1 under `weftline run` while recording is on, else 0. */
int weftline_is_recording(void);

/* Names this thread's timeline. */
void weftline_thread_name(const char *name);

/* Tasks
 *
 * A task is created in one place, and runs in pieces on any threads. Its type is a region. Its id
 * is unique over all processes, and may be passed between them. Outside `weftline run` and while
 * recording is off the id is 0, which every function ignores. Misuse is counted and reported. */
typedef uint64_t weftline_task_t;

/* Creates a task, spawned from the caller's line. Parent 0 is the task that this thread runs. */
WEFTLINE_HOT weftline_task_t weftline_task_create(uint32_t type, weftline_task_t parent);
/* The same for a wrapper. `site` is a return address or NULL, and `flags` a set of these: */
WEFTLINE_HOT weftline_task_t weftline_task_create_at(uint32_t type, weftline_task_t parent,
                                                     const void *site, uint32_t flags);
/* Only a join that names it awaits it. */
#define WEFTLINE_DETACHED 1u
/* It has no parent, whatever this thread runs. */
#define WEFTLINE_NO_PARENT 2u

/* Gives a task another type, for its whole life. */
void weftline_task_retype(weftline_task_t task, uint32_t type);
/* Says that the task's next run must wait until `input` has ended. */
void weftline_task_depend(weftline_task_t task, weftline_task_t input);
/* Says that the caller has just made the task eligible to run. */
void weftline_task_wake(weftline_task_t task);

/* Begin the first run, and a later one, on this thread. A task that the thread was running is set
 * aside, and goes on when this run ends. The states that a task is in go with it from run to run.
 */
WEFTLINE_HOT void weftline_task_start(weftline_task_t task);
WEFTLINE_HOT void weftline_task_resume(weftline_task_t task);
/* End the run. The task is still eligible; it waits for something; it is complete. */
WEFTLINE_HOT void weftline_task_yield(weftline_task_t task);
WEFTLINE_HOT void weftline_task_suspend(weftline_task_t task);
WEFTLINE_HOT void weftline_task_stop(weftline_task_t task);
/* Completes a task that is not running, such as a cancelled one, from any thread. */
void weftline_task_finish(weftline_task_t task);

/* Begins to block this thread until tasks end. Its task is set aside, and it is idle unless it
 * runs other tasks meanwhile. */
void weftline_join_begin(void);
/* The same in a region of your own, which should be one that waits. */
void weftline_join_begin_as(uint32_t region);
/* Ends the thread's latest join. `awaited` is a task, or one of these: */
void weftline_join_end(weftline_task_t awaited);
/* The caller's children. */
#define WEFTLINE_CHILDREN 1u
/* The tasks that the caller has created since its latest open group began, and all their
 * descendants. That ends the group. */
#define WEFTLINE_GROUP 2u
void weftline_group_begin(void);
/* A join that blocks no thread, such as an await. It takes what weftline_join_end takes. */
void weftline_task_join(weftline_task_t awaited);

/* Says that this thread exists to run tasks, so that it is idle whenever it is in no state. */
void weftline_worker(void);

/* A region that is named after the function at this address. It takes no lock after the first
 * time. */
uint32_t weftline_function(const void *address);
/* A region that is a node of the program's own tree, beneath `parent`, or a root if that is 0.
 * `id` tells nodes of one name and parent apart. Use it as a state or as a task's type. */
uint32_t weftline_node(const char *name, uint32_t parent, uint64_t id);

/* Places and activities
 *
 * For a runtime in the manner of X10. An activity is a task that may go to another process and
 * come back. Functions that return a mark begin something on this thread, and
 * weftline_activity_close ends it. */

/* Says that this process is one of `count` places. */
void weftline_place(uint32_t number, uint32_t count);
/* Names a statement. `word` is "async", "at", "fetch" (an `at` that only reads through a global
 * reference), "finish", "when" or "atomic". */
uint32_t weftline_probe(const char *word, const char *type_name, const char *method,
                        const char *file, uint32_t line);

/* Stands for an activity. Send it to where the activity goes. */
typedef struct {
    weftline_task_t task;
    uint64_t chain;
} weftline_ticket_t;

/* Creates an activity beneath the one that this thread runs. */
weftline_ticket_t weftline_activity_spawn(uint32_t probe);
/* Runs a new activity, at any place. Closing ends it. */
uint32_t weftline_activity_begin(weftline_ticket_t ticket);
/* Sends the running activity away. Closing says that it is back. */
uint32_t weftline_activity_depart(uint32_t probe);
/* The ticket of the activity that has just departed. */
weftline_ticket_t weftline_activity_ticket(void);
/* Runs an activity that has departed. Closing sends it back. */
uint32_t weftline_activity_arrive(weftline_ticket_t ticket);
/* Notes a part of what is copied for an activity that has just been created, sent away or sent
 * back. `key` names the variable, or is 0. `digest` is the same for the same bytes, or 0. */
void weftline_activity_cargo(weftline_task_t task, uint32_t key, uint64_t bytes, uint64_t digest);
/* Begins the body of a `finish`. Closing says that all activities created beneath it have ended. */
uint32_t weftline_activity_finish(uint32_t probe);
/* Ends that body, and begins to wait for them. */
void weftline_activity_await(void);
/* Blocks the running activity. Closing lets it go on. */
uint32_t weftline_activity_wait(uint32_t probe);
/* Ends what returned `mark`, and all that this thread has begun since. */
void weftline_activity_close(uint32_t mark);

/* Live statistics
 *
 * They are kept under `weftline run --profile`, and else from the first call of any of these. */
typedef struct {
    uint64_t calls;        /* states entered, or tasks started */
    uint64_t inclusive_ns; /* of states that were left, or of runs that ended */
    uint64_t exclusive_ns;
    uint64_t longest_ns;
    uint64_t created; /* the rest is about tasks */
    uint64_t completed;
    uint64_t yields;
    uint64_t queued_ns;
} weftline_times_t;

typedef struct {
    uint64_t samples;
    double min, mean, max, total, stddev;
} weftline_values_t;

void weftline_keep_statistics(void);
/* Each sums up, over this process's threads and without stopping them, the states and tasks of one
 * name, or the counters of one name. It returns 0, and zeros, if it knows no such name. */
int weftline_read_times(const char *name, weftline_times_t *out);
int weftline_read_values(const char *name, weftline_values_t *out);
/* The same, since the call that left `last`, which starts as zeros. The longest, the least and the
 * greatest are still those of the whole run. */
int weftline_read_times_since(const char *name, weftline_times_t *last, weftline_times_t *out);
int weftline_read_values_since(const char *name, weftline_values_t *last, weftline_values_t *out);

#ifdef __cplusplus
}

namespace weftline {

/* Is in a state for as long as it lives. */
class Scope {
  public:
    explicit Scope(uint32_t region) noexcept : region_(region) { weftline_enter(region_); }
    ~Scope() { weftline_leave(region_); }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    uint32_t region_;
};

/* Runs a task for as long as it lives, and then stops it. */
class TaskRun {
  public:
    explicit TaskRun(weftline_task_t task) noexcept : task_(task) { weftline_task_start(task_); }
    ~TaskRun() { weftline_task_stop(task_); }
    TaskRun(const TaskRun &) = delete;
    TaskRun &operator=(const TaskRun &) = delete;

  private:
    weftline_task_t task_;
};

/* Is in a join for as long as it lives. */
class Join {
  public:
    /* Inlined, so that the join is named by the caller's line. */
    WEFTLINE_INLINE explicit Join(weftline_task_t awaited = WEFTLINE_CHILDREN) noexcept
        : awaited_(awaited) {
        weftline_join_begin();
    }
    ~Join() { weftline_join_end(awaited_); }
    Join(const Join &) = delete;
    Join &operator=(const Join &) = delete;

  private:
    weftline_task_t awaited_;
};

} // namespace weftline

#define WEFTLINE_JOIN_(a, b) a##b
#define WEFTLINE_JOIN(a, b) WEFTLINE_JOIN_(a, b)

/* Is in a state until the end of the enclosing block. The name is read the first time only. */
#define WEFTLINE_SCOPE(name)                                                                       \
    static const uint32_t WEFTLINE_JOIN(weftline_region_, __LINE__) = WEFTLINE_REGION(name);       \
    const ::weftline::Scope WEFTLINE_JOIN(weftline_scope_,                                         \
                                          __LINE__)(WEFTLINE_JOIN(weftline_region_, __LINE__))

#endif
#endif
