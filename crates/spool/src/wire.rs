//! The layout of records: little-endian 32-bit words.
//!
//! ```text
//!          31              14 13         2 1 0
//! enter   | ticks since last |   label    |0 1|
//! leave   | ticks since last |   label    |1 0|
//!          31                    8 7     2 1 0
//! other   |  words that follow    | kind  |1 1|  field, field, …
//! ```
//!
//! Words that end in `0 0` are the short forms of [messages](crate::repeat) and of
//! [tasks](crate::brief).
//!
//! "Last" is the time of the latest enter, leave, [`Base`](crate::record::Base), or creation or
//! step of a task. An enter or leave that does not fit one word takes the third form. Byte strings
//! are a length and then the bytes, padded to a word. A kind above 63 is written as kind 0, and takes
//! the first word after that. A reader skips unknown kinds, and fields
//! after those that it knows.

use crate::brief::{self, Recent};
use crate::record::{Enter, Leave, Record, Ticks, is_event};
use crate::repeat::{Repeated, Slots};

/// The low bits of a one-word enter.
pub const SHORT_ENTER: u32 = 1;
/// The low bits of a one-word leave.
pub const SHORT_LEAVE: u32 = 2;
const LONG: u32 = 3;
/// How many kinds fit the first word.
pub(crate) const KINDS: u8 = 64;
const LABEL_BITS: u32 = 12;
const DELTA_BITS: u32 = 18;

/// The one-word form of an enter or a leave, if it fits.
#[inline(always)]
pub fn short(form: u32, label: u32, delta: Ticks) -> Option<u32> {
    let fits = (delta >> DELTA_BITS) | u64::from(label >> LABEL_BITS) == 0;
    fits.then_some(form | (label << 2) | ((delta as u32) << (LABEL_BITS + 2)))
}

/// A record that can be written.
pub trait Encode {
    /// Tells it from other records.
    const KIND: u8;
    /// Its length in bytes, with its first word.
    fn size(&self) -> usize;
    /// Fills `out`, which is [`Encode::size`] long.
    fn encode(&self, out: &mut [u8]);

    /// Its bytes.
    fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size()];
        self.encode(&mut bytes);
        bytes
    }
}

#[inline(always)]
pub(crate) fn first_word(kind: u8, size: usize) -> u32 {
    LONG | (u32::from(kind) << 2) | (((size / 4 - 1) as u32) << 8)
}

/// The length in bytes of the long record that begins with this word.
#[inline(always)]
pub(crate) fn size_of_record(first_word: u32) -> usize {
    4 + (first_word >> 8) as usize * 4
}

/// Where the fields of an encoded record begin. A kind that does not fit the first word takes a second.
pub fn first_field(record: &[u8]) -> usize {
    if record[0] >> 2 == 0 { 8 } else { 4 }
}

/// A type that records hold.
pub(crate) trait Field<'a>: Sized {
    fn size(&self) -> usize;
    fn put(&self, out: &mut &mut [u8]);
    fn take(input: &mut &'a [u8]) -> Option<Self>;
}

#[inline(always)]
fn advance<'a>(out: &mut &'a mut [u8], length: usize) -> &'a mut [u8] {
    let (head, rest) = std::mem::take(out).split_at_mut(length);
    *out = rest;
    head
}

macro_rules! integer_fields {
    ($($type:ty),*) => {$(
        impl Field<'_> for $type {
            #[inline(always)]
            fn size(&self) -> usize {
                size_of::<Self>()
            }
            #[inline(always)]
            fn put(&self, out: &mut &mut [u8]) {
                advance(out, size_of::<Self>()).copy_from_slice(&self.to_le_bytes());
            }
            #[inline(always)]
            fn take(input: &mut &[u8]) -> Option<Self> {
                let (head, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*head))
            }
        }
    )*};
}
integer_fields!(u32, i32, u64);

impl Field<'_> for bool {
    #[inline(always)]
    fn size(&self) -> usize {
        4
    }
    #[inline(always)]
    fn put(&self, out: &mut &mut [u8]) {
        u32::from(*self).put(out);
    }
    #[inline(always)]
    fn take(input: &mut &[u8]) -> Option<Self> {
        u32::take(input).map(|word| word != 0)
    }
}

impl<'a> Field<'a> for &'a [u8] {
    #[inline]
    fn size(&self) -> usize {
        4 + self.len().next_multiple_of(4)
    }
    #[inline]
    fn put(&self, out: &mut &mut [u8]) {
        (self.len() as u32).put(out);
        let (text, padding) = advance(out, self.len().next_multiple_of(4)).split_at_mut(self.len());
        text.copy_from_slice(self);
        padding.fill(0);
    }
    #[inline]
    fn take(input: &mut &'a [u8]) -> Option<Self> {
        let length = u32::take(input)? as usize;
        Some(&input.split_off(..length.next_multiple_of(4))?[..length])
    }
}

/// Declares record structs, their encoding, and the [`Record`] enum that they decode to.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? = $kind:literal {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            #[repr(C)]
            pub struct $name $(<$life>)? {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl<'a> From<$name $(<$life>)?> for Record<'a> {
                #[inline(always)]
                fn from(record: $name $(<$life>)?) -> Self {
                    Self::$name(record)
                }
            }

            impl $(<$life>)? $crate::wire::Encode for $name $(<$life>)? {
                const KIND: u8 = $kind;
                #[inline(always)]
                fn size(&self) -> usize {
                    (if $kind < $crate::wire::KINDS { 4 } else { 8 }) $(+ $crate::wire::Field::size(&self.$field))*
                }
                #[inline(always)]
                fn encode(&self, mut out: &mut [u8]) {
                    use $crate::wire::Field;
                    let is_short = $kind < $crate::wire::KINDS;
                    $crate::wire::first_word(if is_short { $kind } else { 0 }, out.len()).put(&mut out);
                    if !is_short {
                        u32::from(Self::KIND).put(&mut out);
                    }
                    $(self.$field.put(&mut out);)*
                }
            }
        )*

        /// Any decoded record.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Record<'a> {
            $($(#[$doc])* $name($name $(<$life>)?),)*
            /// A kind that this version does not know.
            Unknown,
        }

        impl<'a> Record<'a> {
            #[inline(always)]
            pub(crate) fn decode(kind: u8, mut body: &'a [u8]) -> Option<Self> {
                let kind = if kind == 0 { $crate::wire::Field::take(&mut body)? } else { u32::from(kind) };
                Some(match kind {
                    $($kind => Self::$name($name {
                        $($field: $crate::wire::Field::take(&mut body)?,)*
                    }),)*
                    _ => Self::Unknown,
                })
            }

            /// Its kind, unless that is unknown.
            #[inline]
            pub fn kind(&self) -> Option<u8> {
                match self {
                    $(Self::$name(_) => Some($kind),)*
                    Self::Unknown => None,
                }
            }

            /// Decodes bytes that hold one record in the long form.
            pub fn parse(bytes: &'a [u8]) -> Option<Self> {
                Self::decode(bytes.first()? >> 2, bytes.get(4..)?)
            }
        }
    };
}
pub(crate) use records;

/// Decodes a stream, one piece after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoder {
    last: Ticks,
    slots: Slots,
    recent: Recent,
}

impl Decoder {
    /// Takes one record off `input`. At `None`, bytes left in `input` are not a record.
    #[inline(always)]
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Option<Record<'a>> {
        match self.next_short(input) {
            Some((SHORT_ENTER, label, time)) => return Some(Record::Enter(Enter { time, label })),
            Some((_, label, time)) => return Some(Record::Leave(Leave { time, label })),
            None => {}
        }
        let mut rest = *input;
        let word = u32::take(&mut rest)?;
        let record = if word & 3 == LONG {
            let body = rest.split_off(..size_of_record(word) - 4)?;
            Record::decode((word >> 2) as u8 & 63, body)?
        } else if brief::begins(word) {
            let second = if brief::has_second(word) { u32::take(&mut rest)? } else { 0 };
            self.recent.expand(word, second, self.last)
        } else {
            return self.next_repeated(input).map(Record::from);
        };
        match record {
            Record::Envelope(envelope) => *self.slots.get(envelope.slot) = envelope,
            _ => self.recent.pass(&record, &mut self.last),
        }
        *input = rest;
        Some(record)
    }

    /// Takes a message's short form off `input`, if that is next.
    #[inline(always)]
    pub(crate) fn next_repeated(&mut self, input: &mut &[u8]) -> Option<Repeated> {
        let mut rest = *input;
        let word = u32::take(&mut rest).filter(|&word| word & 3 == 0 && !brief::begins(word))?;
        self.slots.expand(word, self.last).inspect(|_| *input = rest)
    }

    /// Takes a one-word leave with this label off `input`, if that is next. Returns its time.
    #[inline(always)]
    #[cfg(feature = "files")]
    pub(crate) fn next_leave(&mut self, input: &mut &[u8], label: u32) -> Option<Ticks> {
        let mut rest = *input;
        let is_it = |word: &u32| word & ((1 << (LABEL_BITS + 2)) - 1) == label << 2 | SHORT_LEAVE;
        let word = u32::take(&mut rest).filter(is_it)?;
        *input = rest;
        self.last = self.last.wrapping_add(u64::from(word >> (LABEL_BITS + 2)));
        Some(self.last)
    }

    /// Takes a one-word enter or leave off `input`, if that is next: its form, label and time.
    #[inline(always)]
    pub fn next_short(&mut self, input: &mut &[u8]) -> Option<(u32, u32, Ticks)> {
        let mut rest = *input;
        let word =
            u32::take(&mut rest).filter(|word| matches!(word & 3, SHORT_ENTER | SHORT_LEAVE))?;
        *input = rest;
        self.last = self.last.wrapping_add(u64::from(word >> (LABEL_BITS + 2)));
        Some((word & 3, (word >> 2) & ((1 << LABEL_BITS) - 1), self.last))
    }
}

/// How many events some whole records hold. Unlike decoding, it needs none of the records before.
pub fn count_events(mut bytes: &[u8]) -> u64 {
    let mut events = 0;
    while let Some(word) = u32::take(&mut bytes) {
        let long = word & 3 == LONG;
        events += u64::from(!long || is_event((word >> 2) as u8 & 63));
        if long {
            bytes = bytes.get(size_of_record(word) - 4..).unwrap_or_default();
        } else if word & 3 == 0 && brief::has_second(word) {
            u32::take(&mut bytes);
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Base, Receive, Send, Text};
    use crate::repeat::Repeatable;
    use proptest::prelude::*;

    fn decode_all(mut bytes: &[u8]) -> Vec<Record<'_>> {
        let mut decoder = Decoder::default();
        std::iter::from_fn(|| decoder.next(&mut bytes)).collect()
    }

    #[test]
    fn short_forms_count_from_the_base() {
        let mut bytes = Base { time: 1000 }.to_vec();
        bytes.extend(short(SHORT_ENTER, 4095, 5).unwrap().to_le_bytes());
        bytes.extend(short(SHORT_LEAVE, 7, 262_143).unwrap().to_le_bytes());
        let expected = [
            Record::Enter(Enter { time: 1005, label: 4095 }),
            Record::Leave(Leave { time: 263_148, label: 7 }),
        ];
        assert_eq!(decode_all(&bytes)[1..], expected);
        assert_eq!(short(SHORT_ENTER, 4096, 0), None);
        assert_eq!(short(SHORT_ENTER, 0, 262_144), None);
    }

    #[test]
    fn short_messages_come_back_whole_and_count_without_their_envelope() {
        let (posted, communicator, peer, tag, bytes, time) = (1000, 9, 3, 77, 4096, 1500);
        let send = Send { posted, communicator, peer, tag, bytes };
        let receive =
            Receive { posted, posted_until: time, poster: 0, communicator, peer, tag, bytes, time };
        let slot = send.envelope().slot;
        let words = [send.again(slot, 1, posted), receive.again(slot, 1, posted)];
        let words = words.map(|word| word.unwrap().to_le_bytes()).concat();
        let all =
            [Base { time: posted }.to_vec(), send.envelope().to_vec(), words.clone()].concat();
        assert_eq!(decode_all(&all)[2..], [Record::Send(send), Record::Receive(receive)]);
        assert_eq!((count_events(&all), count_events(&words), decode_all(&words).len()), (2, 2, 0));
        assert_eq!(Receive { poster: 2, ..receive }.again(slot, 1, posted), None);
    }

    #[test]
    fn unknown_kinds_are_skipped() {
        let mut bytes = [first_word(0, 8), 0].map(u32::to_le_bytes).concat();
        bytes.extend(Base { time: 9 }.to_vec());
        assert_eq!(decode_all(&bytes), [Record::Unknown, Record::Base(Base { time: 9 })]);
    }

    proptest! {
        #[test]
        fn text_of_any_length_survives(key: u32, text: Vec<u8>) {
            let record = Text { key, text: &text };
            let bytes = record.to_vec();
            prop_assert_eq!(decode_all(&bytes), [Record::Text(record)]);
            prop_assert_eq!(decode_all(&bytes[..bytes.len() - 1]), []);
        }
    }
}
