// A part of weftline_hpx.hpp: runs a function as a task, on an HPX thread that may be switched out.
#ifndef WEFTLINE_HPX_RUN_HPP
#define WEFTLINE_HPX_RUN_HPP

#include <weftline.h>

#include <hpx/functional.hpp>
#include <hpx/modules/threading_base.hpp>
#include <hpx/runtime.hpp>
#include <hpx/threading_base/execution_agent.hpp>

#include <utility>

namespace weftline::detail {

using Coroutine = hpx::threads::coroutines::detail::coroutine_self;

// An HPX thread switches out through one of two objects, and futures and locks use the one that is
// private to its agent. An explicit instantiation may name a private member.
inline Coroutine &coroutine_of(hpx::threads::execution_agent &agent);
template <auto Member> struct AgentAccess {
    friend Coroutine &coroutine_of(hpx::threads::execution_agent &agent) { return agent.*Member; }
};
template struct AgentAccess<&hpx::threads::execution_agent::self_>;

// Not inlined, or the address of `marked` could be kept while the caller moves to another thread.
[[gnu::noinline]] inline void mark_worker() {
    thread_local bool marked = false;
    if (!std::exchange(marked, true)) {
        weftline_thread_name(hpx::get_thread_name().c_str());
        weftline_worker();
    }
}

// For as long as it lives, ends the task's run before each switch, and begins another after it.
class Switches {
  public:
    Switches(Coroutine *coroutine, weftline_task_t task) : coroutine_(coroutine), task_(task) {
        if (coroutine_) {
            outer_ = coroutine_->decorate_yield(
                [this](Coroutine::result_type next) { return switch_out(std::move(next)); });
        }
    }
    ~Switches() {
        if (coroutine_) {
            coroutine_->decorate_yield(std::move(outer_));
        }
    }
    Switches(const Switches &) = delete;
    Switches &operator=(const Switches &) = delete;

  private:
    Coroutine::arg_type switch_out(Coroutine::result_type next) {
        const bool waits = next.first == hpx::threads::thread_schedule_state::suspended;
        (waits ? weftline_task_suspend : weftline_task_yield)(task_);
        const auto reason =
            outer_.empty() ? coroutine_->yield_impl(std::move(next)) : outer_(std::move(next));
        mark_worker();
        weftline_task_resume(task_);
        return reason;
    }

    Coroutine *coroutine_;
    weftline_task_t task_;
    Coroutine::yield_decorator_type outer_;
};

// Runs a task for as long as it lives.
class Run {
  public:
    explicit Run(weftline_task_t task)
        : run_(task), direct_(own(task), task), through_agent_(agents(task), task) {
        if (own(task)) {
            mark_worker();
        }
    }

  private:
    static Coroutine *own(weftline_task_t task) {
        return task ? hpx::threads::get_self_ptr() : nullptr;
    }
    static Coroutine *agents(weftline_task_t task) {
        auto *any = own(task) ? &hpx::execution_base::this_thread::agent().ref() : nullptr;
        auto *agent = dynamic_cast<hpx::threads::execution_agent *>(any);
        return agent ? &coroutine_of(*agent) : nullptr;
    }

    TaskRun run_;
    Switches direct_, through_agent_;
};

// A task that has not run yet. It is finished if HPX drops its function instead.
class Unstarted {
  public:
    explicit Unstarted(uint32_t type)
        : task_(weftline_task_create_at(type, 0, nullptr, WEFTLINE_DETACHED)) {}
    Unstarted(Unstarted &&other) noexcept : task_(other.take()) {}
    ~Unstarted() { weftline_task_finish(task_); }

    weftline_task_t id() const { return task_; }
    weftline_task_t take() { return std::exchange(task_, 0); }

  private:
    weftline_task_t task_;
};

// A function whose one call is a task.
template <typename F> struct AsTask {
    Unstarted task;
    F function;

    template <typename... Ts> auto operator()(Ts &&...ts) -> hpx::util::invoke_result_t<F, Ts...> {
        const Run run(task.take());
        return hpx::invoke(std::move(function), std::forward<Ts>(ts)...);
    }
};

} // namespace weftline::detail

#endif
