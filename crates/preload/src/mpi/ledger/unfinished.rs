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

/// A receive that is neither complete nor written as unfinished.
struct Unwritten {
    posted: Ticks,
    posted_until: Ticks,
    channel: Channel,
    poster: u32,
}

/// In the order of their posting.
static UNWRITTEN: Shared<VecDeque<Unwritten>> = Shared::new(VecDeque::new());
/// Whether there are any. Written only within `UNWRITTEN`.
static ANY: AtomicBool = AtomicBool::new(false);

/// Whether a receive that completes now may overtake one that the trace lacks.
#[inline(always)]
pub fn are_unwritten() -> bool {
    ANY.load(Relaxed)
}

/// Notes a receive that outlasts its call, and gives it a time of posting that no other has.
#[inline(always)]
pub fn post(posting: &mut Posting, channel: Channel) {
    let Posting { posted, posted_until, poster, .. } = *posting;
    let unique = UNWRITTEN.with(
        #[inline(always)]
        |queue| {
            ANY.store(true, Relaxed);
            if queue.back().is_some_and(|last| last.posted >= posted) {
                return insert(queue, Unwritten { posted, posted_until, channel, poster });
            }
            queue.push_back(Unwritten { posted, posted_until, channel, poster });
            posted
        },
    );
    (posting.posted, posting.outlasts_call) = (unique.unwrap_or(posted), true);
}

/// For one that another thread's has passed on its way here.
#[inline(never)]
fn insert(queue: &mut VecDeque<Unwritten>, mut new: Unwritten) -> Ticks {
    loop {
        match queue.binary_search_by_key(&new.posted, |entry| entry.posted) {
            Ok(_) => new.posted += 1,
            Err(index) => {
                queue.insert(index, new);
                return queue[index].posted;
            }
        }
    }
}

/// Notes that a receive has ended. If it `will_be_recorded`, those that it has overtaken are written
/// first. True if it has been written as unfinished itself.
#[inline(always)]
pub fn end(posting: &Posting, will_be_recorded: bool) -> bool {
    let Posting { posted, outlasts_call, .. } = *posting;
    let is_removed = are_unwritten()
        && UNWRITTEN.with(
            #[inline(always)]
            |queue| {
                let is_oldest = queue.front().is_some_and(|oldest| oldest.posted == posted);
                let is_removed = match outlasts_call && is_oldest {
                    true => queue.pop_front().is_some(),
                    false => end_out_of_order(queue, posted, outlasts_call, will_be_recorded),
                };
                ANY.store(!queue.is_empty(), Relaxed);
                is_removed
            },
        ) == Some(true);
    outlasts_call && !is_removed
}

#[inline(never)]
fn end_out_of_order(
    queue: &mut VecDeque<Unwritten>,
    posted: Ticks,
    outlasts_call: bool,
    will_be_recorded: bool,
) -> bool {
    let own = queue.binary_search_by_key(&posted, |entry| entry.posted);
    let is_removed = outlasts_call && own.is_ok_and(|index| queue.remove(index).is_some());
    if will_be_recorded {
        let (Ok(earlier) | Err(earlier)) = own;
        for Unwritten { posted, posted_until, channel, poster } in queue.drain(..earlier) {
            write(Unfinished { posted_until, poster, ..receive(posted, channel) });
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
