/* Weftline's API for C and C++. Build with `weftline config --cflags --libs`.
 *
 * Outside `weftline run`, every function costs a branch and records nothing.
 * All are safe to call from any thread, at any time, and after fork.
 *
 * Functions that take a name return its number. They take a lock, so call them
 * once and keep the result. Strings are copied, may be NULL, and are cut at
 * 4096 bytes. */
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
/* Marks this moment. */
void weftline_instant(uint32_t region);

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
