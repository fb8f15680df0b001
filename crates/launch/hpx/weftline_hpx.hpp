// An HPX executor that records what it runs as tasks, with their dependencies, yields and
// migrations. It works with every build of HPX. Build with `weftline config --cflags --libs`.
//
//     const weftline::HpxExecutor solve("solve");
//     auto x = hpx::async(solve, f, 1);
//     auto y = hpx::dataflow(solve, g, std::move(x));
//     hpx::for_each(hpx::execution::par.on(solve), v.begin(), v.end(), h);
#ifndef WEFTLINE_HPX_HPP
#define WEFTLINE_HPX_HPP

#include <weftline.h>
#include <weftline_hpx_future.hpp>
#include <weftline_hpx_run.hpp>

#include <hpx/config/version.hpp>
#include <hpx/execution.hpp>

#include <atomic>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace weftline {

// Passes everything on to a two-way executor. Making one takes a lock, and copying one does not.
template <typename Base = hpx::execution::parallel_executor> class HpxExecutor {
  public:
    using execution_category = hpx::traits::executor_execution_category_t<Base>;
    using executor_parameters_type = hpx::traits::executor_parameters_type_t<Base>;

    // Its tasks have this name, and lie at the caller's line.
    explicit HpxExecutor(const char *name, Base base = Base(), const char *file = __builtin_FILE(),
                         uint32_t line = __builtin_LINE())
        : HpxExecutor(weftline_region(name, file, line), std::move(base)) {}
    // Its tasks have this region, or node of the program's tree, as their type.
    explicit HpxExecutor(uint32_t type, Base base = Base()) : type_(type), base_(std::move(base)) {}

    bool operator==(const HpxExecutor &other) const noexcept { return base_ == other.base_; }
    bool operator!=(const HpxExecutor &other) const noexcept { return !(*this == other); }
    const HpxExecutor &context() const noexcept { return *this; }

  private:
    template <typename F> detail::AsTask<std::decay_t<F>> as_task(F &&f) const {
        return {detail::Unstarted(type_), std::forward<F>(f)};
    }

    // A function whose every call is a task, of those that are created here.
    template <typename F> auto as_tasks(F &&f, std::size_t calls) const {
        struct Batch {
            std::vector<detail::Unstarted> tasks;
            std::atomic<std::size_t> next{0};
        };
        auto batch = std::make_shared<Batch>();
        while (batch->tasks.size() < calls && weftline_is_recording()) {
            batch->tasks.emplace_back(type_);
        }
        return [batch, f = std::forward<F>(f)](auto &&...ts) mutable -> decltype(auto) {
            const std::size_t index = batch->next++;
            const detail::Run run(index < batch->tasks.size() ? batch->tasks[index].take() : 0);
            return hpx::invoke(f, std::forward<decltype(ts)>(ts)...);
        };
    }

    template <typename F, typename... Ts>
    friend void tag_invoke(hpx::parallel::execution::post_t post, const HpxExecutor &self, F &&f,
                           Ts &&...ts) {
        post(self.base_, self.as_task(std::forward<F>(f)), std::forward<Ts>(ts)...);
    }

    template <typename F, typename... Ts>
    friend decltype(auto) tag_invoke(hpx::parallel::execution::sync_execute_t sync,
                                     const HpxExecutor &self, F &&f, Ts &&...ts) {
        return sync(self.base_, self.as_task(std::forward<F>(f)), std::forward<Ts>(ts)...);
    }

    template <typename F, typename... Ts>
    friend auto tag_invoke(hpx::parallel::execution::async_execute_t async, const HpxExecutor &self,
                           F &&f, Ts &&...ts) {
        auto work = self.as_task(std::forward<F>(f));
        const weftline_task_t task = work.task.id();
        return detail::made_by(task, async(self.base_, std::move(work), std::forward<Ts>(ts)...));
    }

    template <typename F, typename Future, typename... Ts>
    friend auto tag_invoke(hpx::parallel::execution::then_execute_t then, const HpxExecutor &self,
                           F &&f, Future &&input, Ts &&...ts) {
        auto work = self.as_task(std::forward<F>(f));
        const weftline_task_t task = work.task.id();
        detail::depend(task, input);
        return detail::made_by(task, then(self.base_, std::move(work), std::forward<Future>(input),
                                          std::forward<Ts>(ts)...));
    }

    template <typename F, typename... Ts>
    friend auto tag_invoke(hpx::detail::dataflow_t, const HpxExecutor &self, F &&f, Ts &&...ts) {
        auto work = self.as_task(std::forward<F>(f));
        const weftline_task_t task = work.task.id();
        (detail::depend(task, ts), ...);
        return detail::made_by(task,
                               hpx::dataflow(self.base_, std::move(work), std::forward<Ts>(ts)...));
    }

    template <typename F, typename Shape, typename... Ts>
    friend decltype(auto) tag_invoke(hpx::parallel::execution::bulk_async_execute_t bulk,
                                     const HpxExecutor &self, F &&f, const Shape &shape,
                                     Ts &&...ts) {
        return bulk(self.base_, self.as_tasks(std::forward<F>(f), hpx::util::size(shape)), shape,
                    std::forward<Ts>(ts)...);
    }

    uint32_t type_;
    Base base_;
};

} // namespace weftline

#if HPX_VERSION_FULL >= 0x010b00
namespace hpx::execution::experimental {
#else
namespace hpx::parallel::execution {
#endif

template <typename Base>
struct is_one_way_executor<weftline::HpxExecutor<Base>> : std::true_type {};
template <typename Base>
struct is_never_blocking_one_way_executor<weftline::HpxExecutor<Base>>
    : is_never_blocking_one_way_executor<Base> {};
template <typename Base>
struct is_two_way_executor<weftline::HpxExecutor<Base>> : std::true_type {};
template <typename Base>
struct is_bulk_two_way_executor<weftline::HpxExecutor<Base>> : std::true_type {};

} // namespace of the executors' traits

#endif
