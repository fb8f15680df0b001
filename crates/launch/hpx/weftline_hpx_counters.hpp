// Records HPX's performance counters. It needs HPX's distributed runtime, with or without
// networking.
//
//     int hpx_main() {
//         {
//             const weftline::HpxCounters counters;
//             work();
//         }
//         return hpx::finalize();
//     }
#ifndef WEFTLINE_HPX_COUNTERS_HPP
#define WEFTLINE_HPX_COUNTERS_HPP

#include <weftline.h>

#include <hpx/future.hpp>
#include <hpx/include/performance_counters.hpp>
#include <hpx/runtime.hpp>
#include <hpx/thread.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

namespace weftline {

// Samples this locality's counters for as long as it lives, and once more at its end. It must live
// on an HPX thread. A counter that this build of HPX lacks is left out, and none is ever reset.
class HpxCounters {
  public:
    static std::vector<std::string> defaults() {
        return {"/threads/idle-rate",
                "/threadqueue/length",
                "/threads/count/instantaneous/suspended",
                "/threads/count/cumulative",
                "/parcelqueue/length/send",
                "/parcelqueue/length/receive",
                "/parcels/count/tcp/sent",
                "/parcels/count/tcp/received",
                "/parcels/count/mpi/sent",
                "/parcels/count/mpi/received"};
    }

    // A name without an instance in braces means this locality's total.
    explicit HpxCounters(std::chrono::milliseconds period = std::chrono::milliseconds(10),
                         const std::vector<std::string> &names = defaults()) {
        // Every name's number is 0 outside `weftline run`.
        if (weftline_key("") == 0) {
            return;
        }
        for (const std::string &name : names) {
            add(name);
        }
        const hpx::execution::parallel_executor urgent(hpx::threads::thread_priority::high);
        sampler_ = hpx::async(urgent, [this, period] {
            while (!ended_) {
                sample();
                hpx::this_thread::sleep_for(period);
            }
        });
    }
    ~HpxCounters() {
        ended_ = true;
        if (sampler_.valid()) {
            sampler_.wait();
            sample();
        }
    }
    HpxCounters(const HpxCounters &) = delete;
    HpxCounters &operator=(const HpxCounters &) = delete;

  private:
    struct Source {
        hpx::performance_counters::performance_counter counter;
        uint32_t number;
    };

    static std::string with_instance(std::string name) {
        const auto object_end = name.find('/', 1);
        if (name.find('{') == std::string::npos && object_end != std::string::npos) {
            name.insert(object_end,
                        "{locality#" + std::to_string(hpx::get_locality_id()) + "/total}");
        }
        return name;
    }

    void add(const std::string &name) {
        try {
            hpx::performance_counters::performance_counter counter(with_instance(name));
            const std::string unit = counter.get_info(hpx::launch::sync).unit_of_measure_;
            counter.start(hpx::launch::sync);
            sources_.push_back({counter, weftline_counter(name.c_str(), unit.c_str())});
        } catch (const hpx::exception &) {
            // This build lacks it.
        }
    }

    void sample() {
        for (Source &source : sources_) {
            try {
                weftline_count(source.number, source.counter.get_value<double>(hpx::launch::sync));
            } catch (const hpx::exception &) {
                // It has no value now.
            }
        }
    }

    std::vector<Source> sources_;
    std::atomic<bool> ended_{false};
    hpx::future<void> sampler_;
};

} // namespace weftline

#endif
