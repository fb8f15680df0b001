//! Short forms for the messages of a tight loop, where the drainer's time for each byte would be
//! most of what recording costs.
//!
//! A thread puts a message's [`Envelope`] into one of a few slots, and later messages in the same
//! chunk only name the slot. The decoder turns them back into whole records.
//!
//! ```text
//!           31              7 6    3 2 1 0
//! send     |        0        | slot |0|0 0|   posted at the last enter
//! receive  | ticks it lasted | slot |1|0 0|   posted at the last enter, and completed in that call
//! ```

use crate::record::{Envelope, Receive, Record, Send, Ticks};
use crate::wire::Encode;

const SLOT_BITS: u32 = 3;
const RECEIVE: u32 = 4;
const SLOT_SHIFT: u32 = 3;
const LENGTH_SHIFT: u32 = 7;

/// What a chunk's slots hold. All-zero is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slots([Envelope; 1 << SLOT_BITS]);

/// What a short form stands for.
#[derive(Clone, Copy)]
pub enum Repeated {
    /// A send.
    Send(Send),
    /// A receive.
    Receive(Receive),
}

impl From<Repeated> for Record<'_> {
    #[inline(always)]
    fn from(message: Repeated) -> Self {
        match message {
            Repeated::Send(send) => send.into(),
            Repeated::Receive(receive) => receive.into(),
        }
    }
}

/// A record that has a short form.
pub trait Repeatable: Encode {
    /// Its envelope, with its slot.
    fn envelope(&self) -> Envelope;

    /// Its short form, if it has one in the stream `stream` after an enter at `last`.
    fn again(&self, slot: u32, stream: u32, last: Ticks) -> Option<u32>;
}

/// Slots are numbered from 1, so that no envelope equals an empty slot.
#[inline(always)]
fn envelope(communicator: u64, peer: i32, tag: i32, bytes: u64) -> Envelope {
    let mixed = communicator ^ bytes ^ (peer as u64) << 20 ^ (tag as u64) << 40;
    let slot = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as u32 + 1;
    Envelope { slot, communicator, peer, tag, bytes }
}

impl Repeatable for Send {
    #[inline(always)]
    fn envelope(&self) -> Envelope {
        envelope(self.communicator, self.peer, self.tag, self.bytes)
    }

    #[inline(always)]
    fn again(&self, slot: u32, _: u32, last: Ticks) -> Option<u32> {
        (self.posted == last).then_some(slot << SLOT_SHIFT)
    }
}

impl Repeatable for Receive {
    #[inline(always)]
    fn envelope(&self) -> Envelope {
        envelope(self.communicator, self.peer, self.tag, self.bytes)
    }

    #[inline(always)]
    fn again(&self, slot: u32, stream: u32, last: Ticks) -> Option<u32> {
        let length = self.time.wrapping_sub(last);
        let blocking = self.posted == last
            && self.posted_until == self.time
            && (self.poster == 0 || self.poster == stream);
        let word = (length as u32) << LENGTH_SHIFT | slot << SLOT_SHIFT | RECEIVE;
        (blocking && length >> (u32::BITS - LENGTH_SHIFT) == 0).then_some(word)
    }
}

impl Slots {
    /// With nothing in any.
    pub const EMPTY: Self =
        Self([Envelope { slot: 0, communicator: 0, peer: 0, tag: 0, bytes: 0 }; 1 << SLOT_BITS]);

    /// The slot with this number.
    #[inline(always)]
    pub fn get(&mut self, slot: u32) -> &mut Envelope {
        &mut self.0[slot as usize % (1 << SLOT_BITS)]
    }

    /// The record that a short form stands for. `None` if its slot is empty.
    #[inline(always)]
    pub(crate) fn expand(&mut self, word: u32, last: Ticks) -> Option<Repeated> {
        let wanted = (word & ((1 << LENGTH_SHIFT) - 1)) >> SLOT_SHIFT;
        let Envelope { slot, communicator, peer, tag, bytes } = *self.get(wanted);
        let (posted, time) = (last, last.wrapping_add(u64::from(word >> LENGTH_SHIFT)));
        (slot == wanted && slot != 0).then_some(match word & RECEIVE {
            0 => Repeated::Send(Send { posted, communicator, peer, tag, bytes }),
            _ => Repeated::Receive(Receive {
                posted,
                posted_until: time,
                poster: 0,
                communicator,
                peer,
                tag,
                bytes,
                time,
            }),
        })
    }
}
