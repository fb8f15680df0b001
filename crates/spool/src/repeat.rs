//! Short forms for the messages of a tight loop, where the drainer's time for each byte would be
//! most of what recording costs.
//!
//! A thread puts a message's [`Envelope`] into one of a few slots, and later messages in the same
//! chunk only name the slot. The decoder turns them back into whole records.

use crate::record::{Envelope, Receive, ReceiveAgain, Record, Send, SendAgain, Ticks};
use crate::wire::Encode;

const SLOT_BITS: u32 = 3;

/// What a chunk's slots hold. All-zero is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slots([Envelope; 1 << SLOT_BITS]);

/// A record that has a short form.
pub trait Repeatable: Encode {
    /// Its envelope, with its slot.
    fn envelope(&self) -> Envelope;

    /// Its short form, if it has one in the stream `stream` after an enter at `last`.
    fn again(&self, slot: u32, stream: u32, last: Ticks) -> Option<impl Encode>;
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
    fn again(&self, slot: u32, _: u32, last: Ticks) -> Option<impl Encode> {
        (self.posted == last).then_some(SendAgain { slot })
    }
}

impl Repeatable for Receive {
    #[inline(always)]
    fn envelope(&self) -> Envelope {
        envelope(self.communicator, self.peer, self.tag, self.bytes)
    }

    #[inline(always)]
    fn again(&self, slot: u32, stream: u32, last: Ticks) -> Option<impl Encode> {
        let length = self.time.wrapping_sub(last);
        let blocking =
            self.posted == last && self.posted_until == self.time && self.poster == stream;
        (blocking && length >> 24 == 0)
            .then_some(ReceiveAgain { length_and_slot: (length as u32) << 8 | slot })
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

    /// Takes note of an envelope, or makes a short form whole.
    #[inline(always)]
    pub(crate) fn expand(&mut self, record: &mut Record, last: Ticks) {
        match *record {
            Record::Envelope(envelope) => *self.get(envelope.slot) = envelope,
            Record::SendAgain(SendAgain { slot }) => {
                let Envelope { communicator, peer, tag, bytes, .. } = *self.get(slot);
                *record = Record::Send(Send { posted: last, communicator, peer, tag, bytes });
            }
            Record::ReceiveAgain(ReceiveAgain { length_and_slot }) => {
                let Envelope { communicator, peer, tag, bytes, .. } =
                    *self.get(length_and_slot & 0xff);
                let time = last.wrapping_add(u64::from(length_and_slot >> 8));
                let (posted, posted_until, poster) = (last, time, 0);
                *record = Record::Receive(Receive {
                    posted,
                    posted_until,
                    poster,
                    communicator,
                    peer,
                    tag,
                    bytes,
                    time,
                });
            }
            _ => {}
        }
    }
}
