//! Waiting for tasks.

use std::marker::PhantomData;
use std::mem;
use std::panic::Location;

use crate::{Region, Task, backend};

/// What `weftline_join_end` takes besides a task.
const CHILDREN: u64 = 1;
const GROUP: u64 = 2;

/// What a join waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Awaited {
    /// One task.
    Task(Task),
    /// The caller's children, but for the detached ones.
    Children,
}

/// The tasks that the caller creates from now on, and all their descendants. Groups nest. One that
/// is dropped counts as joined.
#[derive(Debug)]
#[must_use = "the group ends when this is dropped"]
pub struct Group {
    /// Whether the recorder knows it.
    open: bool,
    /// It must end where it began.
    caller: PhantomData<*const ()>,
}

impl Awaited {
    fn id(self) -> u64 {
        match self {
            Self::Task(task) => task.id(),
            Self::Children => CHILDREN,
        }
    }

    /// Is in a join while `block` waits for it. The running task is set aside, and the thread is
    /// idle unless it runs other tasks meanwhile.
    #[inline]
    #[track_caller]
    pub fn wait<T>(self, block: impl FnOnce() -> T) -> T {
        let _join = crate::is_recording()
            .then_some(Location::caller())
            .map(|place| Join::begin(place, self.id()));
        block()
    }

    /// Says that a wait for it which blocked no thread, such as an `await`, is over.
    #[inline]
    pub fn joined(self) {
        joined(self.id());
    }
}

#[inline]
fn joined(awaited: u64) {
    if awaited != 0 {
        (backend::get().weftline_task_join)(awaited)
    }
}

impl Group {
    /// Begins a group.
    #[inline]
    pub fn begin() -> Self {
        let open = crate::is_recording();
        if open {
            (backend::get().weftline_group_begin)();
        }
        Self { open, caller: PhantomData }
    }

    /// Is in a join while `block` waits for the group, as [`Awaited::wait`] is.
    #[inline]
    #[track_caller]
    pub fn wait<T>(mut self, block: impl FnOnce() -> T) -> T {
        let _join = mem::take(&mut self.open)
            .then_some(Location::caller())
            .map(|place| Join::begin(place, GROUP));
        block()
    }
}

impl Drop for Group {
    #[inline]
    fn drop(&mut self) {
        if self.open {
            joined(GROUP);
        }
    }
}

/// Ends a join when it is dropped, in a panic too.
struct Join {
    awaited: u64,
}

impl Join {
    fn begin(place: &'static Location<'static>, awaited: u64) -> Self {
        static JOIN: Region = Region::new("join").waits();
        (backend::get().weftline_join_begin_as)(JOIN.number_at(place));
        Self { awaited }
    }
}

impl Drop for Join {
    #[inline]
    fn drop(&mut self) {
        (backend::get().weftline_join_end)(self.awaited)
    }
}
