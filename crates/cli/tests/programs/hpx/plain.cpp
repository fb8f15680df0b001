// An HPX program that knows nothing of Weftline.

#include <hpx/future.hpp>
#include <hpx/hpx_init.hpp>
#include <hpx/include/actions.hpp>
#include <hpx/include/runtime.hpp>
#include <hpx/thread.hpp>

#include <cstdio>
#include <vector>

static int square(int n) { return n * n; }
// cppcheck-suppress unknownMacro
HPX_PLAIN_ACTION(square, square_action)

static int fibonacci(int n) {
    if (n < 2) {
        return n;
    }
    auto first = hpx::async(hpx::annotated_function(fibonacci, "fibonacci"), n - 1);
    auto second = hpx::async(hpx::annotated_function(fibonacci, "fibonacci"), n - 2);
    return first.get() + second.get();
}

int hpx_main() {
    std::printf("fibonacci %d\n", fibonacci(10));

    // HPX queues these without moving their descriptions.
    const hpx::execution::parallel_executor urgent(hpx::threads::thread_priority::high);
    std::vector<hpx::future<void>> done;
    for (int i = 0; i < 20; i++) {
        done.push_back(hpx::async(urgent, hpx::annotated_function([] {}, "urgent")));
    }
    done.push_back(hpx::async([] {
        const hpx::scoped_annotation name("yielder");
        for (int i = 0; i < 3; i++) {
            hpx::this_thread::yield();
        }
    }));
    done.push_back(hpx::async([] {
        const hpx::scoped_annotation name("migrant");
        const auto home = hpx::get_worker_thread_num();
        while (hpx::get_worker_thread_num() == home) {
            hpx::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }));
    hpx::wait_all(done);

    for (const auto &other : hpx::find_remote_localities()) {
        for (int n = 1; n <= 5; n++) {
            std::printf("square %d\n", hpx::async(square_action(), other, n).get());
        }
    }
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
