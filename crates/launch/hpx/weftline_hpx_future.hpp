// A part of weftline_hpx.hpp: futures that know the task which makes their value.
#ifndef WEFTLINE_HPX_FUTURE_HPP
#define WEFTLINE_HPX_FUTURE_HPP

#include <weftline.h>

#include <hpx/future.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace weftline::detail {

struct Maker {
    weftline_task_t task = 0;
};

template <typename T> struct Made : hpx::lcos::detail::future_data<T>, Maker {
    using Base = hpx::lcos::detail::future_data<T>;

    // The state of the future that it stands in for.
    hpx::traits::detail::shared_state_ptr_t<T> inner;

    bool cancelable() const noexcept override { return inner->cancelable(); }
    void cancel() override { inner->cancel(); }

    // HPX calls it for `wait`, and for a `get` that finds no value yet.
    typename Base::state wait(hpx::error_code &error) override {
        const auto reached = Base::wait(error);
        weftline_task_join(task);
        return reached;
    }

    void take(hpx::future<T> &ready) {
        try {
            if constexpr (std::is_void_v<T>) {
                ready.get();
                this->set_value(hpx::util::unused);
            } else {
                this->set_value(ready.get());
            }
        } catch (...) {
            this->set_exception(std::current_exception());
        }
    }
};

// Tells whether a future's work is deferred until someone waits for it.
template <typename T> struct Deferral : hpx::lcos::detail::task_base<T> {
    static bool holds(const hpx::traits::detail::shared_state_ptr_t<T> &state) {
        const auto *work = dynamic_cast<const hpx::lcos::detail::task_base<T> *>(state.get());
        return work && !(work->*&Deferral::started_);
    }
};

// A future with the same outcome, which remembers `task`. Deferred work keeps its own future, which
// alone can start it.
template <typename T> hpx::future<T> made_by(weftline_task_t task, hpx::future<T> future) {
    const auto state = hpx::traits::detail::get_shared_state(future);
    if (task == 0 || Deferral<T>::holds(state)) {
        return future;
    }
    const hpx::intrusive_ptr<Made<T>> made(new Made<T>);
    made->task = task;
    made->inner = state;
    state->set_on_completed([made, future = std::move(future)]() mutable { made->take(future); });
    return hpx::traits::future_access<hpx::future<T>>::create(made);
}

// Makes `task` wait for the futures in `input`. One that no task of ours makes, such as a
// promise's, wakes it instead.
template <typename Input> void depend(weftline_task_t task, const Input &input) {
    if constexpr (hpx::traits::is_future_v<Input>) {
        const auto &state = hpx::traits::detail::get_shared_state(input);
        if (const auto *maker = dynamic_cast<const Maker *>(state.get())) {
            weftline_task_depend(task, maker->task);
        } else if (task != 0 && state && !state->is_ready()) {
            state->set_on_completed([task] { weftline_task_wake(task); });
        }
    } else if constexpr (hpx::traits::is_future_range_v<Input>) {
        for (const auto &future : input) {
            depend(task, future);
        }
    }
}

} // namespace weftline::detail

#endif
