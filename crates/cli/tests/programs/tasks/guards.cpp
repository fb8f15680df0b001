// The C++ guards end a run and a join when an exception passes.
#include <stdexcept>
#include <weftline.h>

int main() {
    const weftline_task_t task = weftline_task_create(WEFTLINE_REGION("thrower"), 0);
    try {
        const weftline::Join join(task); // the join's site
        const weftline::TaskRun run(task);
        WEFTLINE_SCOPE("inside");
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
        return 0;
    }
}
