// Tunes functions whose best values follow from their formulas, and prints what it ends with.
#include <weftline_policy.hpp>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

using Values = std::vector<double>;
using namespace weftline;
using namespace std::chrono_literals;

const char *argument = nullptr;

Values run(const Tuning &tuning, int trials, double (*objective)(const Values &)) {
    Values last;
    while (trials-- > 0)
        tuning.score([&](const Values &values) { return objective(last = values); });
    return last;
}

// 2 with a block of `best` and the second method.
template <int best> double cost(const Values &values) {
    return (2 + std::abs(std::log2(values[0] / best))) * (values[1] == 1 ? 1 : 2);
}

Tuning open(const char *context) {
    weftline_plan_t blocks = plan("blocks", context);
    blocks.history = argument;
    return {blocks, {power_of_two("block", 1, 1, 1024), choice("method", 0, "plain|tiled|<b>")}};
}

// Two contexts, each on two threads.
void contexts() {
    const Values first = run(open("small"), 1, cost<8>);
    std::vector<std::thread> threads;
    for (int twin = 0; twin < 2; twin++) {
        threads.emplace_back([] { run(open("small"), 200, cost<8>); });
        threads.emplace_back([] { run(open("large"), 200, cost<256>); });
    }
    for (auto &thread : threads)
        thread.join();
    std::printf("%g %g %g\n", first[0], run(open("small"), 1, cost<8>)[0],
                run(open("large"), 1, cost<256>)[0]);
}

void brief() { run(open("small"), 12, cost<8>); }

void measures() {
    const uint32_t region = WEFTLINE_REGION("inner"), counter = weftline_counter("misses", "");
    weftline_plan_t by_region = plan("region"), by_counter = plan("counter");
    by_region.region = "inner";
    by_counter.counter = "misses";
    by_counter.goal = WEFTLINE_MOST;
    for (const weftline_plan_t &each : {plan("time"), by_region, by_counter}) {
        const Tuning tuning(each, {integer("x", 0, 0, 2)});
        for (int trial = 0; trial < 40 && !tuning.is_settled(); trial++) {
            tuning.measure([&](const Values &x) {
                // The whole is quickest at 0, the region at 1, and the counter highest at 2.
                std::this_thread::sleep_for(x[0] == 0 ? 0ms : 40ms);
                const Scope inner(region);
                std::this_thread::sleep_for(x[0] == 1 ? 0ms : 12ms);
                weftline_count(counter, x[0]);
            });
        }
        tuning.measure([](const Values &x) { std::printf("%g ", x[0]); });
    }
}

void hold() {
    weftline_plan_t valve = plan("valve");
    valve.goal = WEFTLINE_HOLD_RISING;
    valve.set_point = 50;
    std::printf("%.2f\n", run({valve, {real("opening", 0, 0, 10)}}, 200,
                              [](const Values &x) { return 10 + 16 * x[0]; })[0]);
}

void faults() {
    const auto print = [](const Tuning &tuning, double (*objective)(const Values &)) {
        std::printf("%g ", run(tuning, 50, objective)[0]);
    };
    const auto falling = [](const Values &x) { return 100 - x[0]; };
    print({plan("nan"), {integer("x", 3, 0, 9)}},
          [](const Values &x) { return x[0] == 9 ? NAN : 20 - x[0]; });
    print({plan("empty"), {integer("x", 3, 9, 0)}}, falling);
    print({plan("no power"), {power_of_two("x", 3, 5, 7)}}, falling);
    weftline_plan_t odd = plan("odd");
    odd.strategy = "magic";
    print({odd, {integer("x", 3, 0, 9)}}, falling);
    odd = plan("refused");
    odd.allows = [](const double *, void *) { return 0; };
    print({odd, {integer("x", 3, 0, 9)}}, falling);

    const Policy thrower("thrower", WEFTLINE_ON_CUSTOM, [](const weftline_event_t &) {
        std::printf("thrown\n");
        throw std::runtime_error("");
    });
    weftline_trigger(1, 0, nullptr);
    weftline_trigger(1, 0, nullptr);
}

// A package that takes 20 W, and 10 W for each worker that the throttle admits.
void power() {
    weftline_throttle_t *throttle = nullptr;
    const auto write = [](const char *name, const auto &value) {
        std::ofstream(std::string(argument) + "/" + name) << value;
    };
    const uint64_t range = 3000000;
    write("name", "package-0");
    write("max_energy_range_uj", range);
    write("energy_uj", 0);
    weftline_plan_t capped = plan("capped");
    capped.window_ns = 12000000;
    throttle = weftline_throttle(&capped, 16, 76);
    std::map<double, int> limits;
    double microjoules = 0;
    for (uint64_t last = weftline_now(), began = last, now = last; now - began < 1500000000;
         last = now) {
        const Throttled item(throttle);
        const double limit = weftline_tuning_value(weftline_throttle_tuning(throttle), 0);
        now = weftline_now();
        write("energy_uj",
              static_cast<uint64_t>(microjoules += (20 + 10 * limit) * (now - last) / 1e3) % range);
        limits[limit]++;
    }
    std::printf("%g\n", std::max_element(limits.begin(), limits.end(), [](auto a, auto b) {
                            return a.second < b.second;
                        })->first);
}

} // namespace

int main(int argc, char **argv) {
    argument = argc > 2 ? argv[2] : nullptr;
    const std::map<std::string, void (*)()> cases{{"contexts", contexts}, {"brief", brief},
                                                  {"measures", measures}, {"hold", hold},
                                                  {"faults", faults},     {"power", power}};
    cases.at(argv[1])();
}
