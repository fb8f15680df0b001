// The way from X10's C++ back end to the library that `weftline run` preloads.
#ifndef WEFTLINE_X10_H
#define WEFTLINE_X10_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

namespace weftline_x10 {

typedef int64_t (*Entry)(int32_t, int64_t, int64_t, int64_t, int64_t);

inline Entry &entry() {
    static Entry found;
    return found;
}

inline bool load() {
    void *address = dlsym(RTLD_DEFAULT, "weftline_x10_call");
    memcpy(&entry(), &address, sizeof address);
    return address != 0;
}

inline int64_t call(int32_t code, int64_t a, int64_t b, int64_t c, int64_t d) {
    return entry()(code, a, b, c, d);
}

// Not 0, and the same for the same bytes.
inline int64_t digest(const char *bytes, int64_t size) {
    uint64_t sum = 0;
    for (int64_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        if (size - done >= 8) {
            memcpy(&word, bytes + done, 8);
        } else {
            memcpy(&word, bytes + done, size - done);
        }
        sum = ((sum << 5 | sum >> 59) ^ word) * 0x9e3779b97f4a7c15ULL;
    }
    return (sum >> 32) + 1;
}

} // namespace weftline_x10

#endif
