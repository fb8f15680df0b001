// Stands in for an HPX with hooks, and calls them in the orders that HPX 1.9 and 1.11 do.

#include <cstdint>
#include <memory>
#include <string>

#define DEEPER __attribute__((noinline))

namespace hpx::util::external_timer {
struct task_wrapper {};
using Handle = std::shared_ptr<task_wrapper>;
using Name = const std::string &;
Handle (*new_task_string_function)(Name, uint64_t, Handle);
Handle (*new_task_address_function)(uintptr_t, uint64_t, Handle);
Handle (*update_task_string_function)(Handle, Name);
Handle (*update_task_address_function)(Handle, uintptr_t);
void (*register_thread_function)(Name);
void (*sample_value_function)(Name, double);
void (*start_function)(Handle), (*yield_function)(Handle), (*stop_function)(Handle);
void *init_function, *finalize_function, *send_function, *recv_function;
} // namespace hpx::util::external_timer

namespace hpx::detail {
// cppcheck-suppress passedByValue
const char *store_function_annotation(std::string) { return ""; }
} // namespace hpx::detail

using namespace hpx::util::external_timer;

DEEPER static Handle describe(Name name) { return new_task_string_function(name, 0, nullptr); }

DEEPER static Handle describe_deeper(Name name) { return describe(name); }

static Handle queue(Name name) {
    const Handle first = describe(name);
    return describe_deeper(name);
}

int main() {
    register_thread_function("worker-thread#0");
    const Handle outer = queue("outer");
    start_function(outer);

    // These look like one thread whose description was moved.
    for (const Handle &twin : {describe("twin"), describe_deeper("twin")}) {
        start_function(twin);
        stop_function(twin);
    }
    queue("dropped");

    const Handle inner = queue("unnamed");
    start_function(inner);
    update_task_string_function(update_task_string_function(inner, "inner"), "a part");
    yield_function(outer);
    sample_value_function("/counters/threadqueue/length", 3);
    start_function(outer);
    stop_function(inner);
    stop_function(outer);
}
