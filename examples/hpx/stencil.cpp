// Heat spreading around a ring, in parts. Each step of each part is a task that waits for three of
// the step before, so no barrier is needed. docs/reference/hpx.md says how to build and record it.

#include <weftline_hpx.hpp>
#include <weftline_hpx_counters.hpp>

#include <hpx/hpx_init.hpp>

#include <cstddef>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr std::size_t PARTS = 8, STEPS = 40, CELLS = 100000;

using Part = std::vector<double>;
using Ring = std::vector<hpx::shared_future<Part>>;

static Part fill(std::size_t part) { return Part(CELLS, static_cast<double>(part)); }

static Part diffuse(const Part &left, const Part &old, const Part &right) {
    Part next(CELLS);
    for (std::size_t i = 0; i < CELLS; i++) {
        const double before = i == 0 ? left.back() : old[i - 1];
        const double after = i + 1 == CELLS ? right.front() : old[i + 1];
        next[i] = old[i] + 0.25 * (before - 2 * old[i] + after);
    }
    return next;
}

static double total_heat() {
    const weftline::HpxCounters counters;
    const weftline::HpxExecutor filling("fill"), diffusing("diffuse");
    Ring ring;
    for (std::size_t part = 0; part < PARTS; part++) {
        ring.push_back(hpx::async(filling, fill, part));
    }
    for (std::size_t step = 0; step < STEPS; step++) {
        Ring next;
        for (std::size_t part = 0; part < PARTS; part++) {
            next.push_back(hpx::dataflow(diffusing, hpx::unwrapping(diffuse),
                                         ring[(part + PARTS - 1) % PARTS], ring[part],
                                         ring[(part + 1) % PARTS]));
        }
        ring = std::move(next);
    }
    double heat = 0;
    for (const auto &part : ring) {
        heat = std::accumulate(part.get().begin(), part.get().end(), heat);
    }
    return heat;
}

int hpx_main() {
    std::printf("total heat %.0f\n", total_heat());
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
