//! Keeps operations that never finish from shifting the matches of those that do.
//!
//! A receive is recorded when it completes. If its process dies first, it has still taken its place in
//! the order, which matters only if a later one is in the trace. So it is written as unfinished just
//! when a later one overtakes it, and receives that complete in order cost no record.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder as recorder;
use weftline_spool::record::{Ticks, Unfinished};

use super::shared::Shared;
use super::{Channel, Posting, gaps};

/// The receives that are neither complete nor written as unfinished, in the order of their posting.
static UNWRITTEN: Shared<VecDeque<(Posting, Channel)>> = Shared::new(VecDeque::new());
/// Whether there are any. Written only within `UNWRITTEN`.
static ANY: AtomicBool = AtomicBool::new(false);

/// Whether a receive that completes now may overtake one that the trace lacks.
#[inline(always)]
pub fn are_unwritten() -> bool {
    ANY.load(Relaxed)
}

/// Notes a receive that outlasts its call. Gives its posting, whose time no other has.
#[inline(always)]
pub fn post(mut posting: Posting, channel: Channel) -> Posting {
    UNWRITTEN.with(
        #[inline(always)]
        |queue| {
            if queue.back().is_none_or(|last| last.0.posted < posting.posted) {
                queue.push_back((posting, channel));
            } else {
                posting = insert(queue, posting, channel);
            }
            ANY.store(true, Relaxed);
        },
    );
    Posting { outlasts_call: true, ..posting }
}

/// For one that another thread's has passed on its way here.
#[inline(never)]
fn insert(queue: &mut VecDeque<(Posting, Channel)>, mut new: Posting, channel: Channel) -> Posting {
    loop {
        match queue.binary_search_by_key(&new.posted, |entry| entry.0.posted) {
            Ok(_) => new.posted += 1,
            Err(index) => {
                queue.insert(index, (new, channel));
                return new;
            }
        }
    }
}

/// Notes that a receive has ended. If it `will_be_recorded`, those that it has overtaken are written
/// first. True if it has been written as unfinished itself.
#[inline(always)]
pub fn end(posting: &Posting, will_be_recorded: bool) -> bool {
    let is_removed = are_unwritten()
        && UNWRITTEN.with(
            #[inline(always)]
            |queue| {
                let is_this = |entry: &mut (Posting, _)| entry.0.posted == posting.posted;
                let is_oldest = posting.outlasts_call && queue.front_mut().is_some_and(is_this);
                let is_removed = match is_oldest {
                    true => queue.pop_front().is_some(),
                    false => end_out_of_order(queue, posting, will_be_recorded),
                };
                ANY.store(!queue.is_empty(), Relaxed);
                is_removed
            },
        ) == Some(true);
    posting.outlasts_call && !is_removed
}

#[inline(never)]
fn end_out_of_order(
    queue: &mut VecDeque<(Posting, Channel)>,
    posting: &Posting,
    will_be_recorded: bool,
) -> bool {
    let own = queue.binary_search_by_key(&posting.posted, |entry| entry.0.posted);
    let is_removed = posting.outlasts_call && own.is_ok_and(|index| queue.remove(index).is_some());
    if will_be_recorded {
        let (Ok(earlier) | Err(earlier)) = own;
        for (overtaken, channel) in queue.drain(..earlier) {
            write(Unfinished {
                posted_until: overtaken.posted_until,
                poster: overtaken.poster,
                ..receive(overtaken.posted, channel)
            });
        }
    }
    is_removed
}

/// Takes back a receive that was written as unfinished.
#[cold]
pub fn withdraw(posting: &Posting, channel: Channel) {
    write(Unfinished { is_over: true, ..receive(posting.posted, channel) });
}

/// Notes that the program asks to cancel an operation or, if that `is_over`, that we know the outcome.
#[cold]
pub fn note_cancelling(posted: Ticks, channel: Channel, received: bool, is_over: bool) {
    write(Unfinished { received, holds_place: false, is_over, ..receive(posted, channel) });
}

fn receive(posted: Ticks, channel @ Channel { communicator, peer, tag }: Channel) -> Unfinished {
    Unfinished {
        posted,
        posted_until: posted,
        poster: 0,
        communicator,
        peer,
        tag,
        received: true,
        holds_place: channel.is_exact(),
        is_over: false,
    }
}

fn write(record: Unfinished) {
    if !recorder::write(&record) {
        gaps::give_up(record.posted);
    }
}
