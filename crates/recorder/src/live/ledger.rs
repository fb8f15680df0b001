//! The tasks that have not ended, which any thread may run.
//!
//! A task and its lock share one cache line, which its id alone finds. So a task that another core
//! runs costs that core one miss.

use std::sync::{Mutex, MutexGuard, OnceLock};

use weftline_spool::record::Ticks;

use super::lock;

const SLOTS: u64 = 1 << 15;
/// About four million tasks may be alive at once.
const MAX_IN_SLOT: usize = 128;

#[derive(Default)]
pub struct Entry {
    pub id: u64,
    pub label: u32,
    /// Its parent's label, if it is deeper than 1.
    pub parent: u32,
    /// 0 once it has ended.
    pub depth: u32,
    /// Since when it could run, or 0 if that is not known.
    pub eligible: Ticks,
    pub lists: Option<Box<Lists>>,
}

/// What few tasks have.
#[derive(Default)]
pub struct Lists {
    /// The spans that it is in, while it does not run.
    pub spans: Vec<u32>,
    /// The tasks that wait for its end.
    pub dependents: Vec<u64>,
}

#[derive(Default)]
struct Slot {
    /// The latest task to be created here. It is remembered after its end.
    latest: Entry,
    earlier: Option<Box<Earlier>>,
}

/// The tasks that were still alive when a later one took their slot.
#[derive(Default)]
struct Earlier(Vec<Entry>);

#[repr(align(64))]
#[derive(Default)]
struct Line(Mutex<Slot>);

const _: () = assert!(size_of::<Line>() == 64);

#[derive(Default)]
pub struct Ledger(OnceLock<Box<[Line]>>);

impl Entry {
    pub fn parent(&self) -> Option<u32> {
        (self.depth > 1).then_some(self.parent)
    }

    fn is_alive_as(&self, id: u64) -> bool {
        self.id == id && self.depth != 0
    }
}

impl Ledger {
    #[inline]
    fn line(&self, id: u64) -> &Line {
        let lines = self.0.get_or_init(|| (0..SLOTS).map(|_| Line::default()).collect());
        &lines[(id % SLOTS) as usize]
    }

    #[inline]
    fn slot(&self, id: u64) -> MutexGuard<'_, Slot> {
        lock(&self.line(id).0)
    }

    /// False if there is no room.
    #[inline]
    pub fn insert(&self, entry: Entry) -> bool {
        let Slot { latest, earlier } = &mut *self.slot(entry.id);
        if latest.depth != 0 {
            let Earlier(earlier) = &mut **earlier.get_or_insert_default();
            if earlier.len() >= MAX_IN_SLOT {
                return false;
            }
            earlier.push(std::mem::take(latest));
        }
        *latest = entry;
        true
    }

    /// Lends out a task that is alive.
    #[inline]
    pub fn with<T>(&self, id: u64, work: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let Slot { latest, earlier } = &mut *self.slot(id);
        if latest.is_alive_as(id) {
            return Some(work(latest));
        }
        earlier.as_mut()?.0.iter_mut().find(|entry| entry.id == id).map(work)
    }

    /// The label of a task that has ended, if it is still remembered.
    pub fn label_of_ended(&self, id: u64) -> Option<u32> {
        let latest = &self.slot(id).latest;
        (latest.id == id).then_some(latest.label)
    }

    /// Ends a task, which makes those that waited for it eligible. Returns its label.
    #[inline]
    pub fn end(&self, id: u64, time: Ticks) -> Option<u32> {
        let (label, lists) = {
            let Slot { latest, earlier } = &mut *self.slot(id);
            if latest.is_alive_as(id) {
                latest.depth = 0;
                (latest.label, latest.lists.take())
            } else {
                let Earlier(earlier) = &mut **earlier.as_mut()?;
                let entry = earlier.swap_remove(earlier.iter().position(|entry| entry.id == id)?);
                (entry.label, entry.lists)
            }
        };
        for &dependent in lists.iter().flat_map(|lists| &lists.dependents) {
            self.with(dependent, |entry| entry.eligible = entry.eligible.max(time));
        }
        Some(label)
    }
}
