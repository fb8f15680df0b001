// Records every HPX thread through the external-timer hooks of an HPX built with HPX_HAVE_APEX.
//
// `weftline run` compiles and preloads this. The hooks take types of the C++ library, but none of
// HPX's, so it needs no HPX header. In a process without the hooks it does nothing.

#include <weftline.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#define WEAK __attribute__((weak, visibility("default")))

namespace hpx::util::external_timer {

struct task_wrapper {};
using Handle = std::shared_ptr<task_wrapper>;

extern WEAK uint64_t (*init_function)(const char *, uint64_t, uint64_t);
extern WEAK void (*finalize_function)();
extern WEAK void (*register_thread_function)(const std::string &);
extern WEAK Handle (*new_task_string_function)(const std::string &, uint64_t, Handle);
extern WEAK Handle (*new_task_address_function)(uintptr_t, uint64_t, Handle);
extern WEAK Handle (*update_task_string_function)(Handle, const std::string &);
extern WEAK Handle (*update_task_address_function)(Handle, uintptr_t);
extern WEAK void (*start_function)(Handle);
extern WEAK void (*yield_function)(Handle);
extern WEAK void (*stop_function)(Handle);
extern WEAK void (*sample_value_function)(const std::string &, double);
extern WEAK void (*send_function)(uint64_t, uint64_t, uint64_t);
extern WEAK void (*recv_function)(uint64_t, uint64_t, uint64_t, uint64_t);

} // namespace hpx::util::external_timer

namespace hpx::detail {
// Its symbol spells out std::string, so it is found only if HPX has the same C++ library as we do.
WEAK const char *store_function_annotation(std::string);
} // namespace hpx::detail

namespace {

using namespace hpx::util::external_timer;

// A task that HPX has announced, until a thread claims it by starting.
struct Spawn {
    uint32_t type = 0;
    weftline_task_t parent = 0;
    std::atomic<weftline_task_t> unclaimed{0};

    weftline_task_t create() const {
        const uint32_t flags = WEFTLINE_DETACHED | (parent == 0 ? WEFTLINE_NO_PARENT : 0);
        return weftline_task_create_at(type, parent, nullptr, flags);
    }
    ~Spawn() { weftline_task_finish(unclaimed); }
};

struct Thread : task_wrapper {
    std::shared_ptr<Spawn> spawn;
    weftline_task_t task = 0;
    bool started = false;
    bool renamed = false;
    // Since 1.10, HPX may run an awaited thread inside the one that waits. Both then switch out as
    // one, and the hooks name only the outer one.
    Thread *outer = nullptr, *inner = nullptr;
};

Thread &thread_of(const Handle &handle) { return static_cast<Thread &>(*handle); }

// HPX's own idea of the parent is lost in a run of several localities.
thread_local Thread *innermost = nullptr;
weftline_task_t running() { return innermost ? innermost->task : 0; }

// HPX announces a queued thread twice: when it describes it, and again, deeper in the same call,
// when it moves that description into a queue. Both share one spawn. Should they be two threads
// after all, the second to start creates its task then.
Handle announce(uint32_t type) {
    thread_local std::weak_ptr<Thread> described;
    thread_local uintptr_t described_at = 0;
    const auto depth = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    auto thread = std::make_shared<Thread>();
    const auto first = std::exchange(described, {}).lock();
    if (first && depth < described_at && first->spawn->type == type &&
        first->spawn->parent == running() && first->spawn->unclaimed != 0) {
        thread->spawn = first->spawn;
        return thread;
    }
    Spawn &spawn = *(thread->spawn = std::make_shared<Spawn>());
    spawn.type = type;
    spawn.parent = running();
    spawn.unclaimed = spawn.create();
    described = thread;
    described_at = depth;
    return thread;
}

void start(Handle handle) {
    Thread &thread = thread_of(handle);
    if ((thread.outer = innermost)) {
        thread.outer->inner = &thread;
    }
    if (std::exchange(thread.started, true)) {
        for (Thread *next = &thread; next; next = next->inner) {
            weftline_task_resume((innermost = next)->task);
        }
        return;
    }
    thread.task = thread.spawn->unclaimed.exchange(0);
    if (thread.task == 0) {
        thread.task = thread.spawn->create();
    }
    weftline_task_start((innermost = &thread)->task);
}

void end_runs(const Handle &handle, void (*end)(weftline_task_t)) {
    Thread *const outer = thread_of(handle).outer;
    for (; innermost && innermost != outer; innermost = innermost->outer) {
        end(innermost->task);
    }
    if (outer) {
        outer->inner = nullptr;
    }
}

// The hook does not tell a yield from a suspension, and only the latter claims no queueing delay.
void yield(Handle handle) { end_runs(handle, weftline_task_suspend); }

void stop(Handle handle) { end_runs(handle, weftline_task_stop); }

// Later annotations are of a thread's parts, whose ends HPX does not report.
Handle rename(Handle handle, uint32_t type) {
    if (handle) {
        Thread &thread = thread_of(handle);
        if (!std::exchange(thread.renamed, true) && type != thread.spawn->type) {
            weftline_task_retype(thread.task, type);
        }
    }
    return handle;
}

uint32_t named(const std::string &name) {
    using Types = std::unordered_map<std::string, uint32_t>;
    // Never freed, since HPX may call after a thread's destructors have run.
    thread_local Types &types = *new Types;
    const auto [entry, is_new] = types.try_emplace(name);
    if (is_new) {
        entry->second = weftline_region(name.c_str(), nullptr, 0);
    }
    return entry->second;
}

uint32_t function(uintptr_t address) {
    return weftline_function(reinterpret_cast<const void *>(address));
}

// No arrows: HPX reports a send once it is complete, which may be after the parcel has arrived.
void parcel(uint32_t region, uint64_t id, uint64_t bytes, uint64_t peer) {
    static const uint32_t keys[] = {weftline_key("parcel"), weftline_key("bytes"),
                                    weftline_key("locality")};
    weftline_instant(region);
    weftline_arg_uint(keys[0], id);
    weftline_arg_uint(keys[1], bytes);
    weftline_arg_uint(keys[2], peer);
}

// A preloaded library starts after the program's own, so this replaces APEX's hooks. It must
// replace them all, since each side takes every handle for one of its own.
__attribute__((constructor)) void install() {
    if (&start_function == nullptr || &hpx::detail::store_function_annotation == nullptr ||
        weftline_key("bytes") == 0) {
        return;
    }
    init_function = nullptr;
    finalize_function = nullptr;
    register_thread_function = [](const std::string &name) {
        weftline_thread_name(name.c_str());
        weftline_worker();
    };
    new_task_string_function = [](const std::string &name, uint64_t, Handle) {
        return announce(named(name));
    };
    new_task_address_function = [](uintptr_t address, uint64_t, Handle) {
        return announce(function(address));
    };
    update_task_string_function = [](Handle handle, const std::string &name) {
        return rename(std::move(handle), named(name));
    };
    update_task_address_function = [](Handle handle, uintptr_t address) {
        return rename(std::move(handle), function(address));
    };
    start_function = start;
    yield_function = yield;
    stop_function = stop;
    sample_value_function = [](const std::string &name, double value) {
        // Users write and read names without it.
        const std::string_view prefix = "/counters/";
        const size_t skipped = name.rfind(prefix, 0) == 0 ? prefix.size() - 1 : 0;
        weftline_count(weftline_counter(name.c_str() + skipped, nullptr), value);
    };
    send_function = [](uint64_t id, uint64_t bytes, uint64_t to) {
        static const uint32_t sent = weftline_region("parcel sent", nullptr, 0);
        parcel(sent, id, bytes, to);
    };
    recv_function = [](uint64_t id, uint64_t bytes, uint64_t from, uint64_t) {
        static const uint32_t received = weftline_region("parcel received", nullptr, 0);
        parcel(received, id, bytes, from);
    };
}

} // namespace
