//! Short forms for what every task goes through, in the words that [messages](crate::repeat) leave
//! free. A task that is created, started and stopped in a row takes 16 bytes.
//!
//! ```text
//!          31              7 6    2 1 0
//! create  | ticks since last | 20+d |0 0|  label      the next id; d is whether it is detached
//! step    | ticks since last | 22+s |0 0|             of the task named last; s is the step
//! step    | ticks since last | 27+s |0 0|  distance   of a task near that one
//! ```

use crate::record::{Record, TaskCreate, TaskStep, Ticks};

const CREATE: u32 = 20;
const SAME: u32 = 22;
const NEAR: u32 = 27;
const CODE_BITS: u32 = 7;

/// The tasks that a chunk named last. All-zero is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recent {
    named: u64,
    created: u64,
}

/// A short form's words.
pub type Words = (u32, Option<u32>);

#[inline(always)]
fn first_word(code: u32, ticks: Ticks) -> Option<u32> {
    (ticks >> (u32::BITS - CODE_BITS) == 0).then_some((ticks as u32) << CODE_BITS | code << 2)
}

#[inline(always)]
fn code(word: u32) -> u32 {
    (word & ((1 << CODE_BITS) - 1)) >> 2
}

/// Whether a word that ends in `0 0` begins one of these forms.
#[inline(always)]
pub(crate) fn begins(word: u32) -> bool {
    code(word) >= CREATE
}

/// Whether a word that ends in `0 0` has a second word after it.
#[inline(always)]
pub(crate) fn has_second(word: u32) -> bool {
    matches!(code(word), CREATE..SAME | NEAR..)
}

impl Recent {
    /// With none.
    pub const NONE: Self = Self { named: 0, created: 0 };

    /// The short form of a creation after a record at `last`, if it has one.
    #[inline(always)]
    pub fn create(&self, create: &TaskCreate, last: Ticks) -> Option<Words> {
        let plain = create.id == self.created.wrapping_add(1)
            && create.parent == 0
            && create.flags <= TaskCreate::DETACHED;
        let word = first_word(CREATE + (create.flags & 1), create.time.wrapping_sub(last))?;
        plain.then_some((word, Some(create.label)))
    }

    /// The same for a step.
    #[inline(always)]
    pub fn step(&self, step: &TaskStep, last: Ticks) -> Option<Words> {
        let distance = i32::try_from(step.id.wrapping_sub(self.named) as i64).ok()?;
        let (code, second) =
            if distance == 0 { (SAME, None) } else { (NEAR, Some(distance as u32)) };
        Some((first_word(code + step.step, step.time.wrapping_sub(last))?, second))
    }

    /// Moves itself and `last` on, past a record in any form.
    #[inline(always)]
    pub fn pass(&mut self, record: &Record, last: &mut Ticks) {
        match *record {
            Record::Base(base) => (*self, *last) = (Self::NONE, base.time),
            Record::Enter(enter) => *last = enter.time,
            Record::Leave(leave) => *last = leave.time,
            Record::TaskCreate(TaskCreate { id, time, .. }) => {
                (*self, *last) = (Self { named: id, created: id }, time);
            }
            Record::TaskStep(step) => (self.named, *last) = (step.id, step.time),
            _ => {}
        }
    }

    /// The record that a short form stands for. `second` is 0 where it has no second word.
    #[inline(always)]
    pub(crate) fn expand(&self, word: u32, second: u32, last: Ticks) -> Record<'static> {
        let time = last.wrapping_add(u64::from(word >> CODE_BITS));
        match code(word) {
            code @ ..SAME => {
                let (id, flags) = (self.created.wrapping_add(1), code & 1);
                Record::TaskCreate(TaskCreate { time, id, parent: 0, label: second, flags })
            }
            code => {
                let id = self.named.wrapping_add_signed((second as i32).into());
                Record::TaskStep(TaskStep { time, id, step: (code - SAME) % (NEAR - SAME) })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Decoder, Encode, count_events};
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn tasks_come_back_whichever_forms_they_took(
            plan in vec((0..8u32, prop_oneof![0..3u64, any::<u64>()], prop_oneof![0..99u64, 0..1u64 << 26]), 0..200),
        ) {
            let (mut recent, mut last, mut next) = (Recent::NONE, 0, 1 << 40);
            let (mut bytes, mut expected) = (Vec::new(), Vec::new());
            for (what, distance, ticks) in plan {
                let time = last + ticks;
                let (record, short, long) = if what < 5 {
                    let step = TaskStep { time, id: u64::wrapping_sub(next, distance), step: what };
                    (Record::from(step), recent.step(&step, last), step.to_vec())
                } else {
                    next += 1;
                    let (parent, flags) = (distance / 2, what - 5);
                    let create = TaskCreate { time, id: next, parent, label: ticks as u32, flags };
                    (create.into(), recent.create(&create, last), create.to_vec())
                };
                let words = |(first, second): Words| [first].into_iter().chain(second);
                bytes.extend(short.map_or(long, |short| words(short).flat_map(u32::to_le_bytes).collect()));
                recent.pass(&record, &mut last);
                expected.push(record);
            }
            let (mut decoder, mut rest) = (Decoder::default(), bytes.as_slice());
            prop_assert_eq!(count_events(&bytes), expected.len() as u64);
            prop_assert_eq!(std::iter::from_fn(|| decoder.next(&mut rest)).collect::<Vec<_>>(), expected);
        }
    }
}
