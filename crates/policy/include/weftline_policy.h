/* Lets a program watch itself and tune itself. Build with `weftline config --cflags --libs`.
 * weftline_policy.hpp has the same for C++.
 *
 * It works with and without `weftline run`, but for the events that are marked, and for the
 * statistics of weftline.h. What is wrong is reported through `weftline run`, or else on the
 * standard error, and the program goes on with its own values. Strings are copied. All functions
 * may be called from any thread, but not from a signal handler. */
#ifndef WEFTLINE_POLICY_H
#define WEFTLINE_POLICY_H

#include <stddef.h>

#include "weftline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Policies
 *
 * An event's policies run on the thread where it happened, once it is recorded, and so may run on
 * several threads at once. None is entered from within itself. Those for the events that are marked
 * run inside the runtime's own calls, and must not call MPI or OpenMP. */

#define WEFTLINE_ON_START_UP 0x1u     /* once, as it is added: the library starts before main */
#define WEFTLINE_ON_SHUTDOWN 0x2u     /* at exit */
#define WEFTLINE_ON_NEW_THREAD 0x4u   /* only under `weftline run`; on that thread */
#define WEFTLINE_ON_TASK_START 0x8u   /* only under `weftline run` */
#define WEFTLINE_ON_TASK_YIELD 0x10u  /* the same; also when a task is suspended */
#define WEFTLINE_ON_TASK_RESUME 0x20u /* the same */
#define WEFTLINE_ON_TASK_STOP 0x40u   /* the same */
#define WEFTLINE_ON_COUNT 0x80u       /* the same; weftline_count */
#define WEFTLINE_ON_SEND 0x100u       /* the same; MPI's messages, and weftline_link_from */
#define WEFTLINE_ON_RECEIVE 0x200u    /* the same, and weftline_link_to */
#define WEFTLINE_ON_COLLECTIVE 0x400u /* the same; when one of MPI's has ended */
#define WEFTLINE_ON_CUSTOM 0x800u     /* weftline_trigger */
#define WEFTLINE_ON_PERIOD 0x1000u    /* on a thread of the library's own */

typedef struct {
    uint32_t kind;    /* one of those */
    uint32_t subject; /* the counter, the custom event, or a link's region */
    weftline_task_t task;
    double value;      /* a counter's value, a custom event's, or a message's bytes */
    int32_t peer, tag; /* of an MPI message; the peer is a rank of MPI_COMM_WORLD, or -1 */
    void *data;        /* what came with a custom event */
} weftline_event_t;

/* What a callback returns: to go on, to be removed, and to be removed and reported. */
#define WEFTLINE_KEEP 0
#define WEFTLINE_DONE 1
#define WEFTLINE_FAILED 2
typedef int (*weftline_callback_t)(const weftline_event_t *event, void *data);

/* 0 stands for one that was refused. */
typedef uint64_t weftline_policy_t;

/* Adds a policy for a set of `kinds`. A `subject` other than 0 keeps it to one counter or custom
 * event. `release`, unless it is NULL, gets `data` once the policy is removed and has returned. */
weftline_policy_t weftline_policy_add(const char *name, uint32_t kinds, uint32_t subject,
                                      uint64_t period_ns, weftline_callback_t callback, void *data,
                                      void (*release)(void *data));
#define weftline_policy_on(name, kinds, callback, data)                                            \
    weftline_policy_add(name, kinds, 0, 0, callback, data, NULL)
#define weftline_policy_every(name, period_ns, callback, data)                                     \
    weftline_policy_add(name, WEFTLINE_ON_PERIOD, 0, period_ns, callback, data, NULL)

/* No call of it begins after this. Unless the caller is a policy, it also waits for those that are
 * running. */
void weftline_policy_remove(weftline_policy_t policy);

/* Names a custom event. The same name gives the same number. */
uint32_t weftline_event(const char *name);
/* Runs its policies. */
void weftline_trigger(uint32_t event, double value, void *data);

/* The global view */

typedef struct weftline_global weftline_global_t;
typedef struct {
    uint64_t ranks; /* how many gave the value: all that have not reached MPI_Finalize */
    double min, max, sum;
} weftline_reduced_t;

/* Opens a view of `count` values. Every rank calls it, in the same order, after MPI_Init;
 * MPI_Finalize closes it. With no MPI, this process is the only rank. */
weftline_global_t *weftline_global(uint32_t count);
/* Offers this rank's values for the next round, and copies out the latest round that has ended.
 * Either array may be NULL. It returns that round's number, or 0 before the first, and never waits.
 * A round has the same result on every rank.
 *
 * On the thread that opened the view, this counts as an MPI call. On another it makes none, unless
 * the level is MPI_THREAD_MULTIPLE: the round then moves on at the opener's next call or, under
 * `weftline run`, inside the program's next message or collective. */
uint64_t weftline_global_exchange(weftline_global_t *view, const double *own,
                                  weftline_reduced_t *all);

/* Tuning sessions */

#define WEFTLINE_INTEGER 0u      /* from min to max, in steps of `step`, or of 1 if that is 0 */
#define WEFTLINE_REAL 1u         /* any number from min to max */
#define WEFTLINE_POWER_OF_TWO 2u /* those from min to max */
#define WEFTLINE_CHOICE 3u       /* a place, from 0, in `choices`, such as "merge|radix" */

typedef struct {
    const char *name;
    uint32_t kind;
    double start; /* the program's own value */
    double min, max, step;
    const char *choices;
} weftline_knob_t;

/* Search for the least objective, or the greatest. */
#define WEFTLINE_LEAST 0u
#define WEFTLINE_MOST 1u
/* Turn one knob to hold the objective at the set point, if it rises with the knob or if it falls.
 */
#define WEFTLINE_HOLD_RISING 2u
#define WEFTLINE_HOLD_FALLING 3u
/* Keep one knob as high as it can be, with the objective beneath the set point. */
#define WEFTLINE_CAP 4u

/* Each process decides for itself. */
#define WEFTLINE_ALONE 0u
/* All MPI ranks take the same decisions, by the worst one's objective, through a global view. Each
 * adopts one when it learns of it. */
#define WEFTLINE_TOGETHER 1u
/* All adopt it at the same trial, so a rank that is two trials ahead waits. */
#define WEFTLINE_LOCKSTEP 2u

/* Start from zeros. Only a name and the knobs are needed. */
typedef struct {
    const char *name;
    const char *context; /* tells sessions of one name apart, such as "n=4096" */
    const weftline_knob_t *knobs;
    uint32_t knob_count; /* up to 16 */
    uint32_t goal;
    double set_point;
    /* The objective of weftline_tuning_end is the mean time of the states or tasks of this name, or
     * the mean of this counter, during the trial. With neither it is the trial's own time. */
    const char *region, *counter;
    /* Returns 0 for values that must not be used together. `data` must last as long as the process.
     */
    int (*allows)(const double *values, void *data);
    void *data;
    /* "auto", "exhaustive", "random", "hill-climbing", "nelder-mead", "rank-order", "annealing" or
     * "model" */
    const char *strategy;
    uint32_t budget; /* how many trials come before the final race */
    uint32_t ranks;
    uint64_t seed;
    const char *history; /* the file with which the next run goes on */
    uint64_t window_ns;  /* how long a trial of weftline_tuning_count lasts; 10 ms */
} weftline_plan_t;

typedef struct weftline_tuning weftline_tuning_t;
typedef struct {
    uint64_t private_[3];
} weftline_trial_t;

/* The session of this name and context, which is made the first time and lasts. It takes a lock. */
#define weftline_tuning(plan) weftline_tuning_open(plan, sizeof(weftline_plan_t))
weftline_tuning_t *weftline_tuning_open(const weftline_plan_t *plan, size_t size);

/* Fills in a value for each knob: the program's own at first, and others only while their trials
 * lose at most 1% of the time. Any number of trials may be open, and none need end. */
weftline_trial_t weftline_tuning_begin(weftline_tuning_t *tuning, double *values);
/* Ends a trial with the plan's objective. A time is divided by `work`, which is 1 unless trials
 * differ in size; for WEFTLINE_MOST it is turned into work a second. */
void weftline_tuning_end(weftline_tuning_t *tuning, weftline_trial_t trial, double work);
/* Ends a trial with your own objective. An infinite one says that the values fail. */
void weftline_tuning_report(weftline_tuning_t *tuning, weftline_trial_t trial, double objective);
/* For a stream of work, instead of those three: counts items that are done, and moves on to the
 * next trial when a window has passed. */
void weftline_tuning_count(weftline_tuning_t *tuning, uint64_t items);
/* A knob's latest value. It takes no lock. */
double weftline_tuning_value(weftline_tuning_t *tuning, uint32_t knob);
/* Whether the search has ended, and no new one has begun. */
int weftline_tuning_is_settled(weftline_tuning_t *tuning);

/* Policies that are ready to use
 *
 * Those that take a plan bring their own knobs and goal. */

/* Limits how many of `workers` work at once. With a `cap` of 0 it seeks the most items a second.
 * Otherwise it keeps the packages' watts beneath the cap, or where powercap cannot be read, the
 * plan's counter. */
typedef struct weftline_throttle weftline_throttle_t;
#define weftline_throttle(plan, workers, cap)                                                      \
    weftline_throttle_open(plan, sizeof(weftline_plan_t), workers, cap)
weftline_throttle_t *weftline_throttle_open(const weftline_plan_t *plan, size_t size,
                                            uint32_t workers, double cap);
/* Call these around each item of work. The first may wait, so no item may wait for another. */
void weftline_throttle_enter(weftline_throttle_t *throttle);
void weftline_throttle_leave(weftline_throttle_t *throttle);
/* Its session, whose one knob is the limit. */
weftline_tuning_t *weftline_throttle_tuning(weftline_throttle_t *throttle);

/* A session whose one knob is the chunk size of a parallel loop over `items`. Loops whose lengths
 * round up to one power of two share it, so end each trial with `items` as its work. */
#define weftline_chunking(plan, items, start)                                                      \
    weftline_chunking_open(plan, sizeof(weftline_plan_t), items, start)
weftline_tuning_t *weftline_chunking_open(const weftline_plan_t *plan, size_t size, uint64_t items,
                                          uint64_t start);

/* A session whose knobs are how many messages to send as one, and for how many microseconds to hold
 * the first. Tell it of the messages that are done with weftline_tuning_count. */
#define weftline_coalescing(plan, most, longest_hold_ns)                                           \
    weftline_coalescing_open(plan, sizeof(weftline_plan_t), most, longest_hold_ns)
weftline_tuning_t *weftline_coalescing_open(const weftline_plan_t *plan, size_t size, uint64_t most,
                                            uint64_t longest_hold_ns);
/* Whether to send a buffer of `held` messages, whose first came at the weftline_now of `since`. */
int weftline_coalescing_is_due(weftline_tuning_t *tuning, uint64_t held, uint64_t since);
/* Nanoseconds on CLOCK_MONOTONIC. */
uint64_t weftline_now(void);

/* Learns which sizes of a task take less than a threshold, which is 50 microseconds if it is 0. A
 * size is any number that grows with the task's length. */
typedef struct weftline_grain weftline_grain_t;
weftline_grain_t *weftline_grain(const char *name, uint64_t threshold_ns);
/* Whether to run a task directly, and not schedule it. */
int weftline_grain_is_small(weftline_grain_t *grain, uint64_t size);
/* Call these around a task's work, whichever way it runs. */
uint64_t weftline_grain_begin(weftline_grain_t *grain, uint64_t size);
void weftline_grain_end(weftline_grain_t *grain, uint64_t size, uint64_t began);

#ifdef __cplusplus
}
#endif
#endif
