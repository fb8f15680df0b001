//! Merges runs, one group at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use super::{Group, LONG, record_at};
use crate::Result;
use crate::file::bytes::Input;

/// What is read of all runs at once, and the least and the most that is of each.
const READ_BYTES: u64 = 1 << 20;
const SHARE: (u64, u64) = (4 << 10, 64 << 10);
/// What may stand between a record and the next one's length.
const BETWEEN: usize = 64;

/// The records, in order.
pub struct Sorted {
    file: Option<File>,
    runs: Vec<Run>,
    /// The runs that wait for their next group's turn.
    waiting: BinaryHeap<Reverse<(Group, u64, usize)>>,
    /// The run that has the open group's next record.
    head: Turn,
    /// The other runs in that group.
    open: BinaryHeap<Reverse<Turn>>,
    /// The least of those.
    rival: Turn,
}

/// The order of a run's next record, and below it the run's index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u128);

impl Turn {
    const NONE: Self = Self(u128::MAX);

    #[inline(always)]
    fn new(order: u64, index: usize) -> Self {
        Self(u128::from(order) << 64 | index as u128)
    }
}

#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    next: usize,
    on_disk: Range<u64>,
    /// What is read of it at once.
    share: u64,
    /// The records that its group has left.
    left: u64,
}

/// Whether these bytes begin with a short record, and hold what follows it too.
#[inline(always)]
fn holds_short(bytes: &[u8]) -> bool {
    bytes.len() >= LONG + BETWEEN && usize::from(bytes[0]) != LONG
}

impl Run {
    /// Makes sure that its next record, and the step after that, can be taken from memory.
    #[inline(always)]
    fn fill(&mut self, file: Option<&File>) -> Result<()> {
        if holds_short(&self.bytes[self.next..]) || self.on_disk.is_empty() {
            return Ok(());
        }
        self.read(file, LONG)?;
        self.read(file, record_at(&self.bytes[self.next..]).end)
    }

    #[cold]
    fn read(&mut self, file: Option<&File>, record: usize) -> Result<()> {
        let is_short = self.bytes.len() - self.next < record + BETWEEN;
        if let Some(mut file) = file.filter(|_| is_short && !self.on_disk.is_empty()) {
            self.bytes.drain(..std::mem::take(&mut self.next));
            let wanted = self.share.max((record + BETWEEN) as u64);
            let (kept, length) =
                (self.bytes.len(), wanted.min(self.on_disk.end - self.on_disk.start));
            self.bytes.shrink_to(2 * wanted as usize);
            self.bytes.reserve_exact(length as usize);
            self.bytes.resize(kept + length as usize, 0);
            file.seek(SeekFrom::Start(self.on_disk.start))?;
            file.read_exact(&mut self.bytes[kept..])?;
            self.on_disk.start += length;
        }
        Ok(())
    }

    fn number(&mut self) -> Result<u64> {
        let mut input = Input(&self.bytes[self.next..]);
        let number = input.number()?;
        self.next = self.bytes.len() - input.0.len();
        Ok(number)
    }

    /// Moves to its next group, and returns that with its first record's order.
    fn begin_group(&mut self) -> Result<Option<(Group, u64)>> {
        if self.next == self.bytes.len() {
            return Ok(None);
        }
        let group = [self.number()?, self.number()?, self.number()?];
        self.left = self.number()?;
        Ok(Some((group, self.number()?)))
    }
}

impl Sorted {
    pub(super) fn new(
        file: Option<File>,
        on_disk: Vec<Range<u64>>,
        in_memory: Vec<Vec<u8>>,
    ) -> Result<Self> {
        let share = (READ_BYTES / on_disk.len().max(1) as u64).clamp(SHARE.0, SHARE.1);
        let on_disk = on_disk.into_iter().map(|on_disk| Run { on_disk, share, ..Run::default() });
        let mut runs: Vec<_> = on_disk
            .chain(in_memory.into_iter().map(|bytes| Run { bytes, ..Run::default() }))
            .collect();
        let mut waiting = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            run.read(file.as_ref(), LONG)?;
            waiting.extend(run.begin_group()?.map(|(group, order)| Reverse((group, order, index))));
        }
        Ok(Self {
            file,
            runs,
            waiting,
            head: Turn::NONE,
            open: BinaryHeap::new(),
            rival: Turn::NONE,
        })
    }

    /// The group that [`Sorted::next_group`] would open.
    pub fn peek_group(&self) -> Option<Group> {
        self.waiting.peek().map(|Reverse((group, ..))| *group)
    }

    /// Opens the next group, once the last has been read to its end.
    pub fn next_group(&mut self) -> Option<Group> {
        let group = self.peek_group()?;
        while let Some(run) = self
            .waiting
            .peek_mut()
            .filter(|run| matches!(**run, Reverse((its, ..)) if its == group))
        {
            let Reverse((_, order, index)) = PeekMut::pop(run);
            self.open.push(Reverse(Turn::new(order, index)));
        }
        self.open.extend((self.head != Turn::NONE).then_some(Reverse(self.head)));
        self.take_turn();
        Some(group)
    }

    /// Gives `read` the open group's next record, with its order.
    #[inline(always)]
    pub fn next<T>(&mut self, read: impl FnOnce(u64, Input) -> Result<T>) -> Result<Option<T>> {
        let (mut read, mut item) = (Some(read), None);
        self.take(
            1,
            #[inline(always)]
            |order, input| {
                item = read.take().map(|read| read(order, input)).transpose()?;
                Ok(())
            },
        )?;
        Ok(item)
    }

    /// The same for up to `most` records. Returns how many there were.
    #[inline(always)]
    pub fn take(
        &mut self,
        most: u64,
        mut read: impl FnMut(u64, Input) -> Result<()>,
    ) -> Result<u64> {
        let mut wanted = most;
        while wanted > 0
            && let (mut order, index) = ((self.head.0 >> 64) as u64, self.head.0 as usize)
            && let Some(run) = self.runs.get_mut(index)
        {
            run.fill(self.file.as_ref())?;
            let (mut rest, mut left) = (Input(&run.bytes[run.next..]), run.left);
            loop {
                let record = record_at(rest.0);
                let (bytes, after) = rest.0.split_at(record.end);
                read(order, Input(&bytes[record.start..]))?;
                (rest, left, wanted) = (Input(after), left - 1, wanted - 1);
                if left == 0 {
                    break;
                }
                order += rest.number()?;
                if wanted == 0 || self.rival < Turn::new(order, index) || !holds_short(rest.0) {
                    break;
                }
            }
            (run.next, run.left) = (run.bytes.len() - rest.0.len(), left);
            self.head = Turn::new(order, index);
            if left == 0 {
                self.close(index)?;
            } else if self.rival < self.head {
                self.swap_turns();
            }
        }
        Ok(most - wanted)
    }

    #[inline]
    fn swap_turns(&mut self) {
        if let Some(mut least) = self.open.peek_mut() {
            least.0 = std::mem::replace(&mut self.head, self.rival);
        }
        self.rival = self.open.peek().map_or(Turn::NONE, |least| least.0);
    }

    /// The run has no more of the open group.
    #[inline(never)]
    fn close(&mut self, index: usize) -> Result<()> {
        let next = self.runs[index].begin_group()?;
        self.waiting.extend(next.map(|(group, order)| Reverse((group, order, index))));
        self.take_turn();
        Ok(())
    }

    fn take_turn(&mut self) {
        self.head = self.open.pop().map_or(Turn::NONE, |least| least.0);
        self.rival = self.open.peek().map_or(Turn::NONE, |least| least.0);
    }
}
