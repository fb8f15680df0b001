//! A track's open spans, in the order that they began.
//!
//! Nearly always there are few and the latest ends first, so the list is a stack. But tens of thousands
//! may overlap and end in any order. All but the latest then lie in chunks, with an index by key, so
//! that no step costs more than about a thousand moves.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

/// How many spans move to a chunk at once.
const CHUNK: usize = 512;

/// A list that is quick as a stack, and never slow.
#[derive(Clone)]
pub struct OpenSpans<T> {
    /// The latest. It is empty only if all is.
    recent: Vec<T>,
    /// How many are in the chunks.
    older: usize,
    /// None is empty. Each span has a serial number, which rises through all of them.
    chunks: Vec<Vec<(u64, T)>>,
    /// The key and the serial number of each of those.
    keys: BTreeSet<(u64, u64)>,
    key: Option<fn(&T) -> u64>,
}

impl<T> Default for OpenSpans<T> {
    fn default() -> Self {
        Self { recent: Vec::new(), older: 0, chunks: Vec::new(), keys: BTreeSet::new(), key: None }
    }
}

impl<T> OpenSpans<T> {
    /// A list in which spans can be found by a key, which must not change.
    pub fn keyed(key: fn(&T) -> u64) -> Self {
        Self { key: Some(key), ..Self::default() }
    }

    /// How many there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.older + self.recent.len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.recent.is_empty()
    }

    /// The latest.
    #[inline(always)]
    pub fn last(&self) -> Option<&T> {
        self.recent.last()
    }

    /// From the earliest to the latest.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.chunks.iter().flatten().map(|(_, span)| span).chain(&self.recent)
    }

    /// Adds the latest.
    #[inline(always)]
    pub fn push(&mut self, span: T) {
        if self.recent.len() == self.recent.capacity() {
            self.make_room();
        }
        self.recent.push(span);
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self) {
        if self.recent.len() < 2 * CHUNK {
            return self.recent.reserve(1);
        }
        let next =
            self.chunks.last().and_then(|chunk| chunk.last()).map_or(0, |(serial, _)| serial + 1);
        let chunk = Vec::from_iter((next..).zip(self.recent.drain(..CHUNK)));
        if let Some(key) = self.key {
            self.keys.extend(chunk.iter().map(|(serial, span)| (key(span), *serial)));
        }
        self.older += CHUNK;
        self.chunks.push(chunk);
    }

    /// Takes out the one at `index`.
    #[inline(always)]
    pub fn remove(&mut self, index: usize) -> T {
        if self.older == 0
            && index + 1 == self.recent.len()
            && let Some(span) = self.recent.pop()
        {
            return span;
        }
        self.remove_any(index)
    }

    /// The same, for a caller that has a copy. It then stays in registers.
    #[inline(always)]
    pub fn discard(&mut self, index: usize) {
        if self.older > 0 || index + 1 != self.recent.len() {
            return self.discard_any(index);
        }
        self.recent.truncate(index);
    }

    #[cold]
    #[inline(never)]
    fn discard_any(&mut self, index: usize) {
        self.remove_any(index);
    }

    #[cold]
    #[inline(never)]
    fn older_span(&self, index: usize) -> &T {
        let (chunk, place) = self.locate(index);
        &self.chunks[chunk][place].1
    }

    #[cold]
    #[inline(never)]
    fn remove_any(&mut self, index: usize) -> T {
        if let Some(index) = index.checked_sub(self.older) {
            let span = self.recent.remove(index);
            for (serial, span) in self.chunks.pop_if(|_| self.recent.is_empty()).unwrap_or_default()
            {
                self.forget(serial, &span);
                self.recent.push(span);
            }
            return span;
        }
        let (chunk, place) = self.locate(index);
        let (serial, span) = self.chunks[chunk].remove(place);
        self.forget(serial, &span);
        let length = self.chunks[chunk].len();
        if length == 0 || (chunk > 0 && self.chunks[chunk - 1].len() + length <= CHUNK) {
            let rest = self.chunks.remove(chunk);
            if let Some(earlier) = self.chunks[..chunk].last_mut() {
                earlier.extend(rest);
            }
        }
        span
    }

    fn forget(&mut self, serial: u64, span: &T) {
        self.older -= 1;
        self.key.inspect(|key| _ = self.keys.remove(&(key(span), serial)));
    }

    /// The chunk of an older span, and its place there.
    fn locate(&self, mut index: usize) -> (usize, usize) {
        let mut chunk = 0;
        while index >= self.chunks[chunk].len() {
            (index, chunk) = (index - self.chunks[chunk].len(), chunk + 1);
        }
        (chunk, index)
    }

    /// The index of the latest that has `key`, which `has_it` tells of one.
    #[inline(always)]
    pub fn find(&self, key: u64, has_it: impl Fn(&T) -> bool) -> Option<usize> {
        match self.recent.iter().rposition(has_it) {
            Some(index) => Some(self.older + index),
            None => self.find_older(key),
        }
    }

    #[cold]
    fn find_older(&self, key: u64) -> Option<usize> {
        let &(_, serial) = self.keys.range((key, 0)..=(key, u64::MAX)).next_back()?;
        let chunk = self.chunks.partition_point(|chunk| chunk[0].0 <= serial) - 1;
        let before: usize = self.chunks[..chunk].iter().map(Vec::len).sum();
        Some(before + self.chunks[chunk].partition_point(|(other, _)| *other < serial))
    }
}

impl<T> Index<usize> for OpenSpans<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        match self.recent.get(index.wrapping_sub(self.older)) {
            Some(span) => span,
            None => self.older_span(index),
        }
    }
}

impl<T> IndexMut<usize> for OpenSpans<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        if index >= self.older {
            return &mut self.recent[index - self.older];
        }
        let (chunk, place) = self.locate(index);
        &mut self.chunks[chunk][place].1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20))]
        #[test]
        fn it_agrees_with_a_plain_list(rounds in prop::collection::vec((0..3000usize, 0..3000usize, 0..4usize), 1..6)) {
            let (mut open, mut plain) = (OpenSpans::keyed(|it: &u64| it % 1500), Vec::new());
            let mut spans = 0u64..;
            for (pushes, removals, order) in rounds {
                for span in spans.by_ref().take(pushes) {
                    open.push(span);
                    plain.push(span);
                }
                for step in 0..removals.min(plain.len()) {
                    let index = [0, plain.len() - 1, plain.len() / 2, step * 7919 % plain.len()][order];
                    let key = plain[index] % 1500;
                    prop_assert_eq!(open.find(key, |it| it % 1500 == key), plain.iter().rposition(|it| it % 1500 == key));
                    prop_assert_eq!(open[index], plain[index]);
                    match (step % 2, plain.remove(index)) {
                        (0, span) => prop_assert_eq!(open.remove(index), span),
                        _ => open.discard(index),
                    }
                    prop_assert_eq!((open.len(), open.last()), (plain.len(), plain.last()));
                }
                prop_assert!(open.iter().eq(&plain));
            }
        }
    }
}
