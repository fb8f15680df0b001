/* An older library, with no function for tasks. LIBRARY does its work. */
#include <dlfcn.h>
#include <weftline.h>
#undef weftline_enter
#undef weftline_leave

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL), #name))
#define RETURNS(type, name, parameters, arguments)                                                 \
    type name parameters { return REAL(name) arguments; }
#define DOES(name, parameters, arguments)                                                          \
    void name parameters { REAL(name) arguments; }

RETURNS(uint32_t, weftline_region, (const char *a, const char *b, uint32_t c), (a, b, c))
RETURNS(uint32_t, weftline_key, (const char *a), (a))
RETURNS(uint32_t, weftline_counter, (const char *a, const char *b), (a, b))
RETURNS(int, weftline_is_recording, (void), ())
DOES(weftline_colour, (uint32_t a, uint32_t b), (a, b))
DOES(weftline_enter, (uint32_t a), (a))
DOES(weftline_leave, (uint32_t a), (a))
DOES(weftline_instant, (uint32_t a), (a))
DOES(weftline_arg_int, (uint32_t a, int64_t b), (a, b))
DOES(weftline_count, (uint32_t a, double b), (a, b))
DOES(weftline_link_from, (uint32_t a, uint64_t b, uint64_t c), (a, b, c))
DOES(weftline_link_to, (uint32_t a, uint64_t b), (a, b))
DOES(weftline_thread_name, (const char *a), (a))
