//! Keeps track of a thread's open spans, so that each `with` ends the span that it began.
//!
//! Generators and coroutines may leave the spans of one region in any order, and the recorder must
//! then be told which is meant. The list mirrors the thread's timeline.

use std::cell::RefCell;

#[derive(Clone, Copy)]
pub struct Open {
    /// The region that was entered.
    pub region: u32,
    /// The address of the `Span`.
    pub span: usize,
    /// The address of the frame or the `ExitStack` that entered it, or 0 if that is not needed.
    pub holder: usize,
}

/// Stands before the spans of a task that runs.
const RUN: Open = Open { region: u32::MAX, span: 0, holder: 0 };

thread_local! {
    /// In the order that they began.
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

/// `None` once the thread is ending.
#[inline]
fn with<T>(work: impl FnOnce(&mut Vec<Open>) -> T) -> Option<T> {
    OPEN.try_with(|list| work(&mut list.borrow_mut())).ok()
}

#[inline]
pub fn enter(open: Open) {
    with(|list| list.push(open));
}

/// Returns the region to leave, and how many open spans of it began later.
#[inline]
pub fn leave(Open { region, span, holder }: Open) -> (u32, u32) {
    let found = with(|list| {
        // Any code may leave from another frame, or through another object.
        let index = (list.iter().rposition(|it| (it.span, it.holder) == (span, holder)))
            .or_else(|| list.iter().rposition(|it| it.span == span))
            .or_else(|| list.iter().rposition(|it| it.region == region))?;
        let region = list.remove(index).region;
        Some((region, list[index..].iter().filter(|it| it.region == region).count() as u32))
    });
    found.flatten().unwrap_or((region, 0))
}

/// Begins a task's run, in the spans that it has `carried` from its last.
pub fn resume(carried: &mut Vec<Open>) {
    with(|list| list.extend([RUN].into_iter().chain(carried.drain(..))));
}

/// Ends the latest run.
pub fn suspend(carried: &mut Vec<Open>) {
    with(|list| {
        let run = list.iter().rposition(|it| it.span == RUN.span)?;
        carried.extend(list.drain(run..).skip(1));
        Some(())
    });
}
