//! Stand-ins for tokio's spawn functions, which record tasks. They need no `tokio_unstable`.
//!
//! ```
//! # #[tokio::main] async fn main() {
//! let sum = weftline::tokio::spawn(async { 1 + 2 });
//! let double = weftline::tokio::spawn_as("double", async { 2 * sum.await.unwrap() });
//! assert_eq!(double.await.unwrap(), 6);
//! # }
//! ```

use std::cell::Cell;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::JoinError;

use crate::queued::Queued;
use crate::{Awaited, Task, TaskType, Traced};

/// A [`tokio::task::JoinHandle`], whose methods it has. Awaiting it is a join.
#[derive(Debug)]
pub struct JoinHandle<T> {
    handle: tokio::task::JoinHandle<T>,
    task: Task,
}

/// [`tokio::spawn`], as a task that is named by the caller's line.
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    spawn_as(TaskType::Line, future)
}

/// [`tokio::spawn`], as a task of this type.
#[inline]
#[track_caller]
pub fn spawn_as<'a, F>(kind: impl Into<TaskType<'a>>, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let future = Traced::with_hook(kind.into(), future, mark_if_worker);
    JoinHandle { task: future.task(), handle: tokio::spawn(future) }
}

/// [`tokio::task::spawn_blocking`], as a task that is named by the caller's line.
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    spawn_blocking_as(TaskType::Line, work)
}

/// [`tokio::task::spawn_blocking`], as a task of this type.
#[track_caller]
pub fn spawn_blocking_as<'a, T: Send + 'static>(
    kind: impl Into<TaskType<'a>>,
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let task = Task::builder(kind).detached().create();
    let queued = Queued(task);
    JoinHandle { task, handle: tokio::task::spawn_blocking(move || queued.run(work)) }
}

/// A runtime of one thread borrows a thread of the program's, which is no worker.
fn mark_if_worker() {
    thread_local!(static ASKED: Cell<bool> = const { Cell::new(false) });
    let has_workers = |runtime: Handle| runtime.runtime_flavor() != RuntimeFlavor::CurrentThread;
    if !ASKED.replace(true) && Handle::try_current().is_ok_and(has_workers) {
        crate::mark_worker();
    }
}

impl<T> JoinHandle<T> {
    /// The task that it awaits.
    pub fn task(&self) -> Task {
        self.task
    }

    /// Tokio's own handle. Awaiting that is not recorded as a join.
    pub fn into_inner(self) -> tokio::task::JoinHandle<T> {
        self.handle
    }
}

impl<T> Deref for JoinHandle<T> {
    type Target = tokio::task::JoinHandle<T>;

    fn deref(&self) -> &Self::Target {
        &self.handle
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(Pin::new(&mut self.handle).poll(context));
        Awaited::Task(self.task).joined();
        Poll::Ready(result)
    }
}
