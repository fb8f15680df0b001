//! Writes the ends of messages in their short forms, where they have one.

use weftline_spool::record::{Blocked, Receive, Send};
use weftline_spool::repeat::Repeatable;
use weftline_spool::wire::{self, SHORT_ENTER, SHORT_LEAVE};

use crate::thread::{self, Thread, Writable};
use crate::{events, mode, pool, triggers};

#[inline(always)]
fn when_ready(record: &impl Writable<'static>, write: impl FnOnce(&mut Thread) -> bool) -> bool {
    let written = mode::is_direct() && thread::when_ready(write);
    if written {
        triggers::notice((*record).into());
    }
    written
}

/// Says what the call in progress is about to block on, in case it never returns.
#[inline(always)]
pub fn note_blocked(blocked: &Blocked) {
    if mode::is_plain() || (mode::is_recording() && !pool::is_profile()) {
        thread::with(|thread| thread.stream.add_postscript(blocked));
    }
}

/// As [`events::write`].
#[inline(always)]
pub fn write_message(record: &(impl Repeatable + Writable<'static>)) -> bool {
    when_ready(
        record,
        #[inline(always)]
        |thread| thread.stream.try_repeat(&[], record, &[], thread.stream.last),
    ) || events::write(record)
}

/// Begins a span and posts its send, in one step, while recording is on. False if it did nothing.
#[inline(always)]
pub fn enter_sending(label: u32, send: &Send) -> bool {
    when_ready(
        send,
        #[inline(always)]
        |Thread { stream, posted, .. }| {
            let time = send.posted;
            let Some(enter) = wire::short(SHORT_ENTER, label, time.wrapping_sub(stream.last))
            else {
                return false;
            };
            let written =
                time > *posted && stream.try_repeat(&enter.to_le_bytes(), send, &[], time);
            if written {
                (stream.last, *posted) = (time, time);
            }
            written
        },
    )
}

/// Completes a receive and ends its span, in one step. False if it did nothing.
#[inline(always)]
pub fn leave_receiving(label: u32, receive: &Receive) -> bool {
    when_ready(
        receive,
        #[inline(always)]
        |Thread { stream, .. }| {
            let time = receive.time;
            let Some(leave) = wire::short(SHORT_LEAVE, label, time.wrapping_sub(stream.last))
            else {
                return false;
            };
            let written = stream.try_repeat(&[], receive, &leave.to_le_bytes(), stream.last);
            if written {
                stream.last = time;
            }
            written
        },
    )
}
