//! Recognises a stack that has been walked before, by a few of its words.
//!
//! A walk reads return addresses, and each of them says where the next one lies. So a stack that starts
//! at the same place and still has the same words there has the same path. The walks form a radix tree:
//! where a word differs, its value leads on to another branch.

use crate::sampler::Step;

/// A cache that holds this many words or branches starts afresh. It then takes under 2 MiB.
const MAX_WORDS: usize = 1 << 15;
const MAX_BRANCHES: usize = 1 << 12;
const PLACES_A_BRANCH: usize = 4;

/// A word of the stack, as a walk found it.
#[derive(Clone, Copy)]
pub struct Word {
    pub address: usize,
    pub value: usize,
}

/// Where a branch begins. The default is no key.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Key {
    place: usize,
    value: usize,
    region: u32,
}

impl Key {
    /// For a call that returns to `caller`.
    #[inline(always)]
    pub fn root(stack_pointer: usize, caller: usize, region: u32) -> Self {
        Self { place: stack_pointer, value: caller, region }
    }

    /// For a stack that has another value in place of one of the cache's words.
    #[inline(always)]
    fn fork(word: &Word, value: usize) -> Self {
        Self { place: std::ptr::from_ref(word).addr(), value, region: 0 }
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mixed = self.place.rotate_left(20) ^ self.value ^ self.region as usize;
        mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48
    }
}

#[derive(Default)]
struct Branch {
    key: Key,
    words: Box<[Word]>,
    /// That of a stack which has all those words.
    label: u32,
}

pub struct Cache {
    /// A table with linear probing, which is mostly free. Its length is a power of two, or 0. With a
    /// `HashMap`, a call took twice as long.
    branches: Vec<Branch>,
    count: usize,
    words: usize,
}

impl Cache {
    pub const EMPTY: Self = Self { branches: Vec::new(), count: 0, words: 0 };

    /// The place that a key has, or else the free one that it would get.
    #[inline(always)]
    fn place(&self, key: Key) -> Result<&Branch, usize> {
        let (mut place, mask) = (key.hash(), self.branches.len().wrapping_sub(1));
        loop {
            match self.branches.get(place & mask) {
                Some(branch) if branch.key == key => return Ok(branch),
                Some(branch) if branch.key.place != 0 => place += 1,
                _ => return Err(place & mask),
            }
        }
    }

    /// The stack's label, or else the branch that is missing. `read` gives the word at an address.
    #[inline(always)]
    pub fn find(&self, mut key: Key, mut read: impl FnMut(usize) -> usize) -> Result<u32, Key> {
        loop {
            let Branch { words, label, .. } = self.place(key).or(Err(key))?;
            let mut fork = |word: &Word| {
                let value = read(word.address);
                (value != word.value).then(|| Key::fork(word, value))
            };
            // The compiler unrolls the loop over each four.
            let (fours, rest) = words.as_chunks::<4>();
            let early = fours.iter().find_map(|four| four.iter().find_map(&mut fork));
            let Some(next) = early.or_else(|| rest.iter().find_map(fork)) else {
                return Ok(*label);
            };
            key = next;
        }
    }

    /// Remembers the label of the stack that has these words now.
    pub fn insert(
        &mut self,
        root: Key,
        mut words: &[Word],
        label: u32,
        mut read: impl FnMut(usize) -> usize,
    ) {
        if self.words >= MAX_WORDS || self.count >= MAX_BRANCHES {
            *self = Self::EMPTY;
        }
        // The way to the new branch compares its first words already.
        let follow = |address| {
            words = &words[usize::from(words.first().is_some_and(|it| it.address == address))..];
            read(address)
        };
        let Err(key) = self.find(root, follow) else { return };
        (self.count, self.words) = (self.count + 1, self.words + words.len());
        let length = (PLACES_A_BRANCH * self.count).next_power_of_two();
        if length > self.branches.len() {
            let free = std::iter::repeat_with(Branch::default).take(length).collect();
            let old = std::mem::replace(&mut self.branches, free);
            old.into_iter().filter(|it| it.key.place != 0).for_each(|it| self.put(it));
        }
        self.put(Branch { key, words: words.into(), label });
    }

    fn put(&mut self, branch: Branch) {
        if let Err(free) = self.place(branch.key) {
            self.branches[free] = branch;
        }
    }
}

/// Collects the words that decide a walk. Those are its return addresses, and the saved frame pointers
/// that it follows through frames of varying size. Other frames keep any value in that register.
#[derive(Default)]
pub struct Evidence {
    /// The innermost first.
    pub words: Vec<Word>,
    /// What has been read since the last frame.
    pending: Vec<Word>,
    frame_pointer: Option<Word>,
}

impl Evidence {
    pub fn see(&mut self, step: Step) {
        match step {
            Step::Read { address, value } => {
                let word = Word { address: address as usize, value: value as usize };
                self.words.extend(self.frame_pointer.take_if(|it| it.value == word.address));
                self.pending.push(word);
            }
            Step::Frame(address) => {
                for word in self.pending.drain(..) {
                    // Arm signs a return address in its upper bits.
                    match (word.value as u64 ^ address) << 16 {
                        0 => self.words.push(word),
                        _ => self.frame_pointer = Some(word),
                    }
                }
            }
        }
    }
}
