//! Records a future as a task, under any executor.

use std::mem;
use std::pin::Pin;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use crate::{Run, Task, TaskType};

/// A future that is a detached [`Task`]. Each poll is a run, `Pending` suspends it, and whoever
/// wakes it is recorded as the cause of its next run. Dropping it completes it.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are polled"]
pub struct Traced<F> {
    /// Pinned. It is `None` only while this is dropped.
    future: Option<F>,
    progress: Progress,
}

#[derive(Debug)]
struct Progress {
    /// Not recorded any more once it is complete.
    task: Task,
    started: bool,
    /// Runs before each recorded poll.
    on_poll: fn(),
    /// Weak, or the executor's task would own its own waker and never be freed.
    relay: Weak<Relay>,
}

/// Notes a wake, and passes it on to the executor.
#[derive(Debug)]
struct Relay {
    task: Task,
    state: AtomicU8,
    executor: Waker,
}

/// The task is being polled, or is complete.
const RUNNING: u8 = 0;
/// Its next wake is the one that matters.
const SUSPENDED: u8 = 1;
const WOKEN: u8 = 2;

impl<F> Traced<F> {
    /// Creates a task that is named by the caller's line.
    #[track_caller]
    pub fn new(future: F) -> Self {
        Self::named(TaskType::Line, future)
    }

    /// Creates a task of this type.
    #[track_caller]
    pub fn named<'a>(kind: impl Into<TaskType<'a>>, future: F) -> Self {
        Self::with_hook(kind.into(), future, || {})
    }

    #[inline]
    #[track_caller]
    pub(crate) fn with_hook(kind: TaskType, future: F, on_poll: fn()) -> Self {
        let task = Task::builder(kind).detached().create();
        let progress = Progress { task, started: false, on_poll, relay: Weak::new() };
        Self { future: Some(future), progress }
    }

    /// Its task, until it is complete.
    pub fn task(&self) -> Task {
        self.progress.task
    }
}

impl<F: Future> Future for Traced<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is never moved: `drop` drops it in place, and `Traced` is `Unpin`
        // only if it is.
        let (this, future) = unsafe {
            let this = self.get_unchecked_mut();
            let future = Pin::new_unchecked(&mut this.future).as_pin_mut();
            (&mut this.progress, future.expect("it is there until the drop"))
        };
        if !this.task.is_recorded() {
            return future.poll(context);
        }
        let (run, relay) = this.begin_poll(context.waker());
        let poll = future.poll(&mut Context::from_waker(&Waker::from(relay.clone())));
        if poll.is_pending() {
            this.suspend(run, &relay);
        }
        poll
    }
}

impl<F> Drop for Traced<F> {
    #[inline]
    fn drop(&mut self) {
        let Progress { task, started, relay, .. } = &self.progress;
        if !task.is_recorded() {
            return;
        }
        if let Some(relay) = relay.upgrade() {
            relay.state.store(RUNNING, Relaxed);
        }
        if *started {
            // The destructors are the task's last run, so that the states which it is in can end.
            let _run = task.resume();
            self.future = None;
        } else {
            task.finish();
        }
    }
}

impl Progress {
    /// The task is complete, as in a panic, unless [`Self::suspend`] follows.
    fn begin_poll(&mut self, executor: &Waker) -> (Run, Arc<Relay>) {
        (self.on_poll)();
        let task = mem::take(&mut self.task);
        let last = self.relay.upgrade().inspect(|last| last.state.store(RUNNING, Relaxed));
        let relay = last.filter(|last| last.executor.will_wake(executor)).unwrap_or_else(|| {
            Arc::new(Relay { task, state: AtomicU8::new(RUNNING), executor: executor.clone() })
        });
        let run = if mem::replace(&mut self.started, true) { task.resume() } else { task.start() };
        (run, relay)
    }

    fn suspend(&mut self, run: Run, relay: &Arc<Relay>) {
        (self.task, self.relay) = (relay.task, Arc::downgrade(relay));
        match relay.state.compare_exchange(RUNNING, SUSPENDED, Relaxed, Relaxed) {
            Ok(_) => run.suspend(),
            Err(_) => run.yield_now(),
        }
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Relaxed) == SUSPENDED {
            self.task.wake();
        }
        self.executor.wake_by_ref();
    }
}
