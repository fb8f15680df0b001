// Uses the executor wrapper in every way that HPX offers, and prints the results.

#include <weftline_hpx.hpp>

#include <hpx/hpx_init.hpp>
#include <hpx/latch.hpp>
#include <hpx/parallel/algorithms/for_loop.hpp>
#include <hpx/thread.hpp>

#include <atomic>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

using Executor = weftline::HpxExecutor<>;

static int fibonacci(const Executor &executor, int n) {
    if (n < 2) {
        return n;
    }
    auto first = hpx::async(executor, fibonacci, executor, n - 1);
    auto second = hpx::async(executor, fibonacci, executor, n - 2);
    return first.get() + second.get();
}

static void continuations() {
    const Executor source("source"), then("then"), gather("gather"), gated("gated");
    std::vector<hpx::future<int>> doubled;
    for (int i = 1; i <= 3; i++) {
        auto owned = hpx::async(source, [i] { return std::make_unique<int>(i); });
        doubled.push_back(owned.then(then, [](auto input) { return 2 * *input.get(); }));
    }
    auto add = [](std::vector<hpx::future<int>> parts) {
        return parts[0].get() + parts[1].get() + parts[2].get();
    };
    std::printf("sum %d\n", hpx::dataflow(gather, add, std::move(doubled)).get());

    hpx::promise<int> gate;
    auto passed = gate.get_future().then(gated, [](auto input) { return input.get(); });
    hpx::async(Executor("opener"), [&] { gate.set_value(5); }).get();
    std::printf("gate %d\n", passed.get());
}

static void switches() {
    hpx::async(Executor("yielder"), [] {
        WEFTLINE_SCOPE("across");
        for (int i = 0; i < 3; i++) {
            hpx::this_thread::yield();
        }
    }).get();
    hpx::async(Executor("migrant"), [] {
        const auto home = hpx::get_worker_thread_num();
        while (hpx::get_worker_thread_num() == home) {
            hpx::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }).get();
}

// Prints how often deferred work had run before and after the wait for it.
static void deferral() {
    const Executor deferred("deferred", hpx::execution::parallel_executor(hpx::launch::deferred));
    int runs = 0;
    auto later = hpx::async(deferred, [&] { runs++; });
    const int before = runs;
    later.get();
    std::printf("deferred %d %d\n", before, runs);
}

static void cancellation() {
    auto own = hpx::async(hpx::execution::parallel_executor(), [] {});
    auto recorded = hpx::async(Executor("cancelable"), [] {});
    const auto state = [](auto &future) { return hpx::traits::detail::get_shared_state(future); };
    std::printf("cancelable alike %d\n", state(own)->cancelable() == state(recorded)->cancelable());
    hpx::wait_all(own, recorded);
}

int hpx_main() {
    std::printf("fibonacci %d\n", fibonacci(Executor("fibonacci"), 10));
    continuations();
    switches();
    deferral();
    cancellation();

    hpx::latch posted(2);
    hpx::post(Executor("posted"), [&] { posted.count_down(1); });
    posted.arrive_and_wait();

    std::atomic<int> sum{0};
    const auto chunks = hpx::execution::par.on(Executor("chunk"))
                            .with(hpx::execution::experimental::static_chunk_size(100));
    hpx::experimental::for_loop(chunks, 0, 1000, [&](int i) { sum += i; });
    std::printf("loop %d\n", sum.load());

    try {
        hpx::async(Executor("thrower"), [] { throw std::runtime_error("thrown"); }).get();
    } catch (const std::runtime_error &error) {
        std::printf("%s\n", error.what());
    }
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
