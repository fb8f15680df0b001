//! Stand-ins for rayon's `join`, `scope` and `spawn`, which record each closure as a task. Those
//! that end in `_as` take the tasks' type, and the others name them by the caller's line.
//!
//! ```
//! fn fibonacci(n: u32) -> u32 {
//!     if n < 2 {
//!         return n;
//!     }
//!     let (a, b) = weftline::rayon::join(|| fibonacci(n - 1), || fibonacci(n - 2));
//!     a + b
//! }
//! assert_eq!(fibonacci(10), 55);
//! ```

use std::ptr;

use crate::queued::Queued;
use crate::{Group, Task, TaskType};

/// [`rayon::join`].
#[inline]
#[track_caller]
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    join_as(TaskType::Line, a, b)
}

/// [`rayon::join`], with two tasks of this type.
#[inline]
#[track_caller]
pub fn join_as<'a, A: Send, B: Send>(
    kind: impl Into<TaskType<'a>>,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if !crate::is_recording() {
        return rayon::join(a, b);
    }
    let (kind, group) = (kind.into(), Group::begin());
    let (first, second) = (Queued(Task::new(kind)), Queued(Task::new(kind)));
    group.wait(|| rayon::join(|| first.run(a), || second.run(b)))
}

/// [`rayon::scope`]. Rayon may move `body` to a worker, so that is a task too, and the parent of
/// those that it spawns.
#[track_caller]
pub fn scope<'scope, T: Send>(body: impl FnOnce(&Scope<'scope>) -> T + Send) -> T {
    scope_as(TaskType::Line, body)
}

/// [`rayon::scope`], whose body is a task of this type.
#[track_caller]
pub fn scope_as<'a, 'scope, T: Send>(
    kind: impl Into<TaskType<'a>>,
    body: impl FnOnce(&Scope<'scope>) -> T + Send,
) -> T {
    let group = Group::begin();
    let task = Queued(Task::new(kind));
    group.wait(|| rayon::scope(|scope| task.run(|| body(Scope::of(scope)))))
}

/// [`rayon::spawn`]. No join awaits the task.
#[track_caller]
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    spawn_as(TaskType::Line, work);
}

/// [`rayon::spawn`], as a task of this type.
#[track_caller]
pub fn spawn_as<'a>(kind: impl Into<TaskType<'a>>, work: impl FnOnce() + Send + 'static) {
    let task = Queued(Task::builder(kind).detached().create());
    rayon::spawn(|| task.run(work));
}

/// A [`rayon::Scope`] whose spawns are recorded.
#[derive(Debug)]
#[repr(transparent)]
pub struct Scope<'scope>(rayon::Scope<'scope>);

impl<'scope> Scope<'scope> {
    fn of<'a>(scope: &'a rayon::Scope<'scope>) -> &'a Self {
        // SAFETY: `Self` is a transparent wrapper, and the lifetimes are kept.
        unsafe { &*ptr::from_ref(scope).cast() }
    }

    /// [`rayon::Scope::spawn`].
    #[track_caller]
    pub fn spawn(&self, work: impl FnOnce(&Self) + Send + 'scope) {
        self.spawn_as(TaskType::Line, work);
    }

    /// [`rayon::Scope::spawn`], as a task of this type.
    #[track_caller]
    pub fn spawn_as<'a>(
        &self,
        kind: impl Into<TaskType<'a>>,
        work: impl FnOnce(&Self) + Send + 'scope,
    ) {
        self.spawn_task(Task::new(kind), work);
    }

    /// [`rayon::Scope::spawn`], as a task that was created before, and may have dependencies.
    pub fn spawn_task(&self, task: Task, work: impl FnOnce(&Self) + Send + 'scope) {
        self.spawn_task_then(task, work, |_| ());
    }

    /// The same, and once the task has ended, `then`. That is where to spawn those that depend on it.
    pub fn spawn_task_then(
        &self,
        task: Task,
        work: impl FnOnce(&Self) + Send + 'scope,
        then: impl FnOnce(&Self) + Send + 'scope,
    ) {
        let task = Queued(task);
        self.0.spawn(|scope| {
            task.run(|| work(Self::of(scope)));
            then(Self::of(scope));
        });
    }
}
