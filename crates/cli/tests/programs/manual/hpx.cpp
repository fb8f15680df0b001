// The manual's example for HPX.
#include <hpx/algorithm.hpp>
#include <hpx/future.hpp>
#include <hpx/hpx_init.hpp>
#include <hpx/latch.hpp>
#include <weftline_hpx.hpp>

#include <atomic>
#include <cstdio>
#include <vector>

int hpx_main() {
    std::vector<int> v(100, 1);
    std::atomic<int> sum{0};
    hpx::latch logged(2);
    const auto f = [](int value) { return value + 1; };
    const auto g = [](hpx::future<int> value) { return 10 * value.get(); };
    const auto h = [](hpx::future<int> value) { return value.get() + 3; };
    const auto log = [&] { logged.count_down(1); };
    const auto work = [&](int value) { sum += value; };

    const weftline::HpxExecutor solve("solve"); // or ("solve", another_executor)
    auto x = hpx::async(solve, f, 1);
    auto y = hpx::dataflow(solve, g, std::move(x));
    auto z = y.then(solve, h);
    hpx::post(solve, log);
    hpx::for_each(hpx::execution::par.on(solve), v.begin(), v.end(), work); // a task a chunk

    logged.arrive_and_wait();
    std::printf("%d %d\n", z.get(), sum.load());
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
