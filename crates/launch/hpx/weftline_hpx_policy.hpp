// Tunes HPX's own settings. It needs C++17.
#ifndef WEFTLINE_HPX_POLICY_HPP
#define WEFTLINE_HPX_POLICY_HPP

#include <hpx/execution.hpp>
#include <hpx/runtime_local/config_entry.hpp>

#include <atomic>
#include <cmath>
#include <string>

#include "weftline_policy.hpp"

namespace weftline {

// Calls `loop` with the executor parameters to use for so many items, as in
// `hpx::execution::par.with(chunks)`.
template <typename F>
void with_hpx_chunks(const weftline_plan_t &plan, uint64_t items, uint64_t start, F &&loop) {
    with_chunk_size(plan, items, start, [&](size_t chunk) {
        std::forward<F>(loop)(hpx::execution::experimental::static_chunk_size(chunk));
    });
}

// Tunes how many parcels HPX sends as one, and how long it holds them. That has an effect on the
// actions that use HPX_ACTION_USES_MESSAGE_COALESCING, in a build with HPX_WITH_PARCEL_COALESCING.
class HpxCoalescing {
  public:
#if defined(HPX_HAVE_NETWORKING) && defined(HPX_HAVE_PARCEL_COALESCING)
    static constexpr bool is_in_this_build = true;
#else
    static constexpr bool is_in_this_build = false;
#endif

    HpxCoalescing(const weftline_plan_t &plan, uint64_t most, std::chrono::nanoseconds longest_hold)
        : tuning_(weftline_coalescing(&plan, most, longest_hold.count())) {}

    // Counts actions that have completed. Call it from HPX's threads.
    void count(uint64_t actions) {
        weftline_tuning_count(tuning_, actions);
        set(0, "hpx.plugins.coalescing_message_handler.num_messages");
        set(1, "hpx.plugins.coalescing_message_handler.interval");
    }

    weftline_tuning_t *handle() const { return tuning_; }

  private:
    void set(uint32_t knob, const char *entry) {
        const long value = std::lround(std::ceil(weftline_tuning_value(tuning_, knob)));
        if (values_[knob].load(std::memory_order_relaxed) != value &&
            values_[knob].exchange(value) != value) {
            hpx::set_config_entry(entry, std::to_string(value));
        }
    }

    weftline_tuning_t *tuning_;
    std::atomic<long> values_[2] = {0, 0};
};

} // namespace weftline

#endif
