// The manual's examples in C++, each with what it needs around it.
#include <weftline_policy.hpp>

#include <cstdio>
#include <cstdlib>

namespace {

int ended = 0;

// Ends the example's endless loop.
void transpose(double rows, double method) {
    static int calls = 0;
    if (++calls == 100) {
        std::printf("%d ended, %s\n", ended, rows >= 1 && method <= 1 ? "in range" : "not");
        std::exit(0);
    }
}

} // namespace

int main() {
    weftline::Policy stops("stops", WEFTLINE_ON_TASK_STOP,
                           [&](const weftline_event_t &) { ended++; });
    const weftline_task_t task = weftline_task_create(WEFTLINE_REGION("task"), 0);
    weftline_task_start(task);
    weftline_task_stop(task);

    weftline_plan_t plan = weftline::plan("transpose", "n=512");
    const weftline::Tuning tuning(plan, {weftline::integer("rows", 1, 4, 128, 4),
                                         weftline::choice("method", 0, "scatter|gather")});
    for (;;)
        tuning.measure([&](const auto &values) { transpose(values[0], values[1]); });
}
