// Tunes a loop's chunks and the parcels' settings, and prints what HPX was given.
#include <hpx/hpx_init.hpp>
#include <weftline_hpx_policy.hpp>

#include <cstdio>
#include <set>

int hpx_main() {
    weftline::with_hpx_chunks(weftline::plan("loop"), 100, 25, [](auto chunks) {
        std::printf("%d\n", static_cast<int>(hpx::parallel::execution::get_chunk_size(
                                chunks, hpx::execution::par.executor(), hpx::chrono::null_duration,
                                2, 100)));
    });

    // As HPX's coalescing plug-in listens.
    const std::string entry = "hpx.plugins.coalescing_message_handler.num_messages";
    std::set<long> told, chosen;
    hpx::set_config_entry_callback(entry, [&](const std::string &, const std::string &value) {
        told.insert(std::stol(value));
    });
    weftline_plan_t plan = weftline::plan("parcels");
    plan.window_ns = 1000;
    weftline::HpxCoalescing coalescing(plan, 64, std::chrono::microseconds(500));
    while (chosen.size() < 4) {
        coalescing.count(1);
        chosen.insert(weftline_tuning_value(coalescing.handle(), 0));
    }
    const long hold =
        std::stol(hpx::get_config_entry("hpx.plugins.coalescing_message_handler.interval", "0"));
    std::printf("%d %d\n", told == chosen,
                hold == std::ceil(weftline_tuning_value(coalescing.handle(), 1)));
    return hpx::finalize();
}

int main(int argc, char **argv) { return hpx::init(argc, argv); }
