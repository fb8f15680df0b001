//! One call of an MPI function, and its span.

use std::cell::Cell;

use weftline_recorder::{self as recorder, contained};
use weftline_spool::record::Ticks;

use super::arguments::StatusPlace;
use super::intercept::{FEW, Frame, Symbol};
use super::ledger::Blocking;
use super::library::{Library, RawStatus, SUCCESS, Status};
use super::scratch;
use crate::sampler;

/// A call in progress. Its span ends when it is dropped, even by an error handler's exception.
pub struct Call<'a> {
    pub mpi: &'static Library,
    pub symbol: &'static Symbol,
    /// The function and its call site.
    pub label: u32,
    pub start: Ticks,
    /// When the library returned, or 0 before that.
    pub end: Ticks,
    /// Which pause of the recording it began in, if any.
    pub pause: Option<u32>,
    frame: &'a Frame,
    /// Whether the function is known to have no more than [`FEW`] arguments.
    few: bool,
}

impl<'a> Call<'a> {
    /// Begins the span.
    ///
    /// # Safety
    /// The frame must hold the program's arguments to `symbol`.
    #[inline(always)]
    pub unsafe fn begin(
        mpi: &'static Library,
        symbol: &'static Symbol,
        frame: &'a Frame,
        caller: usize,
    ) -> Self {
        let begun = contained(
            #[inline(always)]
            || {
                if sampler::is_on() && symbol.function.may_send() {
                    sampler::note_send();
                }
                let label = symbol.function.label(caller);
                let pause = (!recorder::is_recording()).then(recorder::pause_count);
                let start = recorder::now();
                recorder::enter_at(label, start);
                (label, pause, start)
            },
        );
        let (label, pause, start) = begun.unwrap_or_default();
        Self { mpi, symbol, label, start, end: 0, pause, frame, few: false }
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> usize {
        self.frame.word(index).map_or(0, Cell::get)
    }

    #[inline(always)]
    pub fn blocking(&self) -> Blocking {
        Blocking { label: self.label, since: self.start, any: false }
    }

    /// Spares the copying of words that the library will not read.
    ///
    /// # Safety
    /// The function must have no more than `count` arguments.
    #[inline(always)]
    pub unsafe fn set_argument_count(&mut self, count: usize) {
        self.few = count <= FEW;
    }

    /// Lets the library carry the call out. A handler does this once.
    #[inline(always)]
    pub fn forward(&mut self) -> i32 {
        // SAFETY: the words are the program's, but for room for statuses that is still lent.
        let code = unsafe { self.symbol.next.call(self.frame, self.few) };
        self.end = recorder::now();
        code
    }

    /// Lets the library carry the call out, and runs `after` if that succeeds.
    #[inline(always)]
    pub fn forward_then(&mut self, after: impl FnOnce(&mut Self)) -> i32 {
        let code = self.forward();
        if code == SUCCESS {
            contained(
                #[inline(always)]
                || after(self),
            );
        }
        code
    }

    /// Lets the library carry out a call that fills `count` statuses, and shows them and its result
    /// to `after`, even if the program ignores them.
    #[inline(always)]
    pub fn forward_with_statuses(
        &mut self,
        place: StatusPlace,
        count: usize,
        after: impl FnOnce(&Self, i32, Statuses),
    ) -> i32 {
        let given = self.word(place.index());
        let ignored = given == self.mpi.abi.status_ignore;
        let room = if ignored { count } else { 0 };
        scratch::with_array(
            room,
            |_| RawStatus::default(),
            #[inline(always)]
            |room| {
                let array = if room.is_empty() { given } else { room.as_mut_ptr() as usize };
                if let Some(word) = self.frame.word(place.index()).filter(|_| ignored) {
                    word.set(array);
                }
                let code = self.forward();
                let count = if array == 0 { 0 } else { count };
                let statuses = Statuses { mpi: self.mpi, array: array as *const i32, count };
                contained(
                    #[inline(always)]
                    || after(self, code, statuses),
                );
                code
            },
        )
    }
}

impl Drop for Call<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let (label, end) = (self.label, if self.end == 0 { recorder::now() } else { self.end });
        contained(
            #[inline(always)]
            || recorder::leave_at(label, end),
        );
    }
}

/// The statuses of a call that has returned.
pub struct Statuses<'a> {
    mpi: &'a Library,
    array: *const i32,
    count: usize,
}

impl Statuses<'_> {
    #[inline]
    pub fn get(&self, index: usize) -> Option<Status> {
        // SAFETY: the array is ours or the program's, with room for `count` as MPI requires.
        (index < self.count).then(|| unsafe { self.mpi.status(self.array, index) })
    }
}
