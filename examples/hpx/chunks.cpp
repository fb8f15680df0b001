// Tunes the chunk size of a parallel loop whose items differ in length. docs/reference/hpx.md says
// how to build it.
#include <hpx/algorithm.hpp>
#include <hpx/hpx_init.hpp>
#include <weftline_hpx_policy.hpp>

#include <cstdio>
#include <cstdlib>

int hpx_main(int argc, char **argv) {
    const long rounds = argc > 1 ? std::atol(argv[1]) : 1000;
    std::vector<long> steps(4096);
    const auto collatz = [&](size_t index) {
        steps[index] = 0;
        for (size_t value = index + 1; value != 1; value = value % 2 ? 3 * value + 1 : value / 2)
            steps[index]++;
    };
    const uint64_t began = weftline_now();
    for (long round = 0; round < rounds; round++) {
        // It starts with the whole loop in one chunk.
        weftline::with_hpx_chunks(weftline::plan("collatz"), steps.size(), steps.size(),
                                  [&](auto chunks) {
                                      hpx::experimental::for_loop(hpx::execution::par.with(chunks),
                                                                  size_t{0}, steps.size(), collatz);
                                  });
    }
    std::printf("%f s, and the longest takes %ld steps\n", (weftline_now() - began) / 1e9,
                *std::max_element(steps.begin(), steps.end()));
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
