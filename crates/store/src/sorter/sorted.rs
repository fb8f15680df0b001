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
    /// The runs in the open group, by the order of their next record.
    open: BinaryHeap<Reverse<(u64, usize)>>,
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

impl Run {
    /// Makes sure that a record of this length, and the step after it, can be taken from memory.
    #[inline(always)]
    fn fill(&mut self, file: Option<&File>, record: usize) -> Result<()> {
        let is_short = self.bytes.len() - self.next < record + BETWEEN;
        if is_short { self.read(file, record) } else { Ok(()) }
    }

    #[cold]
    fn read(&mut self, file: Option<&File>, record: usize) -> Result<()> {
        if let Some(mut file) = file.filter(|_| !self.on_disk.is_empty()) {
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

    #[inline(always)]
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
            run.fill(file.as_ref(), LONG)?;
            waiting.extend(run.begin_group()?.map(|(group, order)| Reverse((group, order, index))));
        }
        Ok(Self { file, runs, waiting, open: BinaryHeap::new() })
    }

    /// The group that [`Sorted::next_group`] would open.
    pub fn peek_group(&self) -> Option<Group> {
        self.waiting.peek().map(|Reverse((group, ..))| *group)
    }

    /// Opens the next group, once the last has been read to its end.
    pub fn next_group(&mut self) -> Option<Group> {
        let group = self.peek_group()?;
        while let Some(run) = self.waiting.peek_mut().filter(|run| run.0.0 == group) {
            let Reverse((_, order, index)) = PeekMut::pop(run);
            self.open.push(Reverse((order, index)));
        }
        Some(group)
    }

    /// Gives `read` the open group's next record, with its order.
    #[inline(always)]
    pub fn next<T>(&mut self, read: impl FnOnce(u64, Input) -> Result<T>) -> Result<Option<T>> {
        let Some(mut least) = self.open.peek_mut() else { return Ok(None) };
        let Reverse((order, index)) = *least;
        let run = &mut self.runs[index];
        run.fill(self.file.as_ref(), LONG)?;
        let record = record_at(&run.bytes[run.next..]);
        if record.end > LONG {
            run.fill(self.file.as_ref(), record.end)?;
        }
        let start = run.next + record.start;
        run.next += record.end;
        let item = read(order, Input(&run.bytes[start..run.next]))?;
        run.left -= 1;
        if run.left > 0 {
            least.0.0 = order + run.number()?;
        } else {
            PeekMut::pop(least);
            self.waiting
                .extend(run.begin_group()?.map(|(group, order)| Reverse((group, order, index))));
        }
        Ok(Some(item))
    }
}
