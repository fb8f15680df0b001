// weftline_policy.h for C++17, which documents the rest.
#ifndef WEFTLINE_POLICY_HPP
#define WEFTLINE_POLICY_HPP

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "weftline_policy.h"

namespace weftline {

// A policy, for as long as this lives. Its callback takes a weftline_event_t, and returns nothing,
// or false to be removed. One that throws is switched off and reported.
class Policy {
  public:
    template <typename F>
    Policy(const char *name, uint32_t kinds, F callback, uint32_t subject = 0)
        : id_(add(name, kinds, subject, 0, std::move(callback))) {}
    template <typename F>
    Policy(const char *name, std::chrono::nanoseconds period, F callback)
        : id_(add(name, WEFTLINE_ON_PERIOD, 0, std::max<int64_t>(period.count(), 0),
                  std::move(callback))) {}
    Policy(Policy &&other) noexcept : id_(std::exchange(other.id_, 0)) {}
    Policy &operator=(Policy &&) = delete;
    ~Policy() { weftline_policy_remove(id_); }

    // Leaves it in place until the process ends.
    void detach() noexcept { id_ = 0; }

  private:
    template <typename F> static int call(const weftline_event_t *event, void *data) {
        F &callback = *static_cast<F *>(data);
        try {
            if constexpr (std::is_void_v<decltype(callback(*event))>) {
                callback(*event);
                return WEFTLINE_KEEP;
            } else {
                return callback(*event) ? WEFTLINE_KEEP : WEFTLINE_DONE;
            }
        } catch (...) {
            return WEFTLINE_FAILED;
        }
    }

    template <typename F>
    static weftline_policy_t add(const char *name, uint32_t kinds, uint32_t subject,
                                 uint64_t period, F callback) {
        const auto release = [](void *data) { delete static_cast<F *>(data); };
        return weftline_policy_add(name, kinds, subject, period, call<F>,
                                   new F(std::move(callback)), release);
    }

    weftline_policy_t id_;
};

inline weftline_knob_t integer(const char *name, double start, double min, double max,
                               double step = 1) {
    return {name, WEFTLINE_INTEGER, start, min, max, step, nullptr};
}
inline weftline_knob_t real(const char *name, double start, double min, double max) {
    return {name, WEFTLINE_REAL, start, min, max, 0, nullptr};
}
inline weftline_knob_t power_of_two(const char *name, double start, double min, double max) {
    return {name, WEFTLINE_POWER_OF_TWO, start, min, max, 0, nullptr};
}
inline weftline_knob_t choice(const char *name, double start, const char *choices) {
    return {name, WEFTLINE_CHOICE, start, 0, 0, 0, choices};
}

// A plan to fill in further.
inline weftline_plan_t plan(const char *name, const char *context = nullptr) {
    weftline_plan_t plan{};
    plan.name = name;
    plan.context = context;
    return plan;
}

// A handle on a session. Its functions give their work a vector with a value for each knob.
class Tuning {
  public:
    Tuning(weftline_plan_t plan, std::initializer_list<weftline_knob_t> knobs)
        : knobs_(knobs.size()) {
        plan.knobs = knobs.begin();
        plan.knob_count = static_cast<uint32_t>(knobs.size());
        handle_ = weftline_tuning(&plan);
    }

    // Runs one trial, with the plan's objective.
    template <typename F> void measure(F &&work, double amount = 1) const {
        std::vector<double> values(knobs_);
        const weftline_trial_t trial = weftline_tuning_begin(handle_, values.data());
        std::forward<F>(work)(std::as_const(values));
        weftline_tuning_end(handle_, trial, amount);
    }

    // Runs one trial, whose objective is what `work` returns.
    template <typename F> void score(F &&work) const {
        std::vector<double> values(knobs_);
        const weftline_trial_t trial = weftline_tuning_begin(handle_, values.data());
        weftline_tuning_report(handle_, trial, std::forward<F>(work)(std::as_const(values)));
    }

    bool is_settled() const { return weftline_tuning_is_settled(handle_) != 0; }
    weftline_tuning_t *handle() const { return handle_; }

  private:
    size_t knobs_;
    weftline_tuning_t *handle_;
};

// Calls `loop` with the chunk size to use for so many items.
template <typename F>
void with_chunk_size(const weftline_plan_t &plan, uint64_t items, uint64_t start, F &&loop) {
    weftline_tuning_t *tuning = weftline_chunking(&plan, items, start);
    double chunk = 1;
    const weftline_trial_t trial = weftline_tuning_begin(tuning, &chunk);
    std::forward<F>(loop)(static_cast<size_t>(chunk));
    weftline_tuning_end(tuning, trial, static_cast<double>(std::max<uint64_t>(items, 1)));
}

// Is one of a throttle's items for as long as it lives.
class Throttled {
  public:
    explicit Throttled(weftline_throttle_t *throttle) noexcept : throttle_(throttle) {
        weftline_throttle_enter(throttle_);
    }
    ~Throttled() { weftline_throttle_leave(throttle_); }
    Throttled(const Throttled &) = delete;
    Throttled &operator=(const Throttled &) = delete;

  private:
    weftline_throttle_t *throttle_;
};

} // namespace weftline

#endif
