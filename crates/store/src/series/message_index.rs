//! What the matched messages beneath a node of the links' tree amount to.
//!
//! ```text
//! digest:  optionals: the offset of the index of all, and of that by class
//! index:  for each class:  optionals: communicator, tag;  the bits of its sizes;
//!          histograms of size, latency and bandwidth;  a string: for each pair, from, to, count, bytes
//! ```
//!
//! The index of all has one class, which says nothing. A node has each only where it is small
//! beside its links.

use rustc_hash::FxHashMap;
use weftline_model::ProcessId;

use super::{MessageTotals, Traffic};
use crate::file::block::{BlockFile, Kind};
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;
use crate::{Interval, LogHistogram, Result};

/// An index may take this many bytes for a link.
const BYTES_PER_LINK: u64 = 1;
/// Further classes are not told apart.
const MAX_CLASSES: usize = 512;
/// An index of more pairs is given up, to bound the writer's memory.
const MAX_PAIRS: usize = 1 << 20;

/// What is measured of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Its bytes.
    Size,
    /// The nanoseconds from its send's start to its receive's end, or 0 if that is earlier.
    Latency,
    /// Its bytes a second. One with no latency has none.
    Bandwidth,
}

impl Measure {
    /// Of a message with these bytes and this latency.
    #[inline(always)]
    pub fn of(self, bytes: u64, latency: u64) -> Option<u64> {
        match self {
            Self::Size => Some(bytes),
            Self::Latency => Some(latency),
            Self::Bandwidth => (latency > 0).then(|| bandwidth(bytes, latency) as u64),
        }
    }
}

#[inline(always)]
fn bandwidth(bytes: u64, latency: u64) -> f64 {
    bytes as f64 * 1e9 / latency.min(i64::MAX as u64) as i64 as f64
}

/// What filters tell apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub communicator: Option<u64>,
    pub tag: Option<u64>,
    /// How many bits its sizes have.
    pub bits: u32,
}

impl Class {
    pub fn sizes(&self) -> Interval {
        let most = u64::MAX.checked_shr(64u32.saturating_sub(self.bits)).unwrap_or(0);
        most - most / 2..=most
    }
}

/// All that an index knows of a message but its latency.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub class: Class,
    pub pair: (ProcessId, ProcessId),
    pub bytes: u64,
}

#[derive(Clone, Default)]
struct Totals {
    /// By [`Measure`].
    histograms: [LogHistogram; 3],
    pairs: FxHashMap<(ProcessId, ProcessId), Traffic>,
}

impl Totals {
    fn merge(&mut self, other: &Self) {
        self.histograms
            .iter_mut()
            .zip(&other.histograms)
            .for_each(|(ours, theirs)| ours.merge(theirs));
        other.pairs.iter().for_each(|(pair, more)| self.pairs.entry(*pair).or_default().add(*more));
    }

    fn encode(&self, class: Class, out: &mut Vec<u8>) {
        out.optionals([class.communicator, class.tag]);
        out.number(class.bits.into());
        self.histograms.iter().for_each(|histogram| histogram.encode(out));
        let (mut pairs, mut bytes) = (Vec::from_iter(&self.pairs), Vec::new());
        pairs.sort_unstable_by_key(|(pair, _)| **pair);
        for ((from, to), traffic) in pairs {
            bytes.numbers([from.0.into(), to.0.into(), traffic.count, traffic.bytes]);
        }
        out.bytes(&bytes);
    }
}

#[derive(Default)]
pub struct MessageIndex {
    classes: FxHashMap<Class, Totals>,
    /// Those of the classes that are not told apart.
    rest: Totals,
    is_lost: bool,
}

impl MessageIndex {
    #[inline]
    fn totals(&mut self, class: Class) -> &mut Totals {
        let has_room = self.classes.len() < MAX_CLASSES || self.classes.contains_key(&class);
        if has_room { self.classes.entry(class).or_default() } else { &mut self.rest }
    }

    /// Adds a message for each latency, here and to `all`.
    #[inline]
    pub fn add(
        &mut self,
        envelope: &Envelope,
        latencies: impl Iterator<Item = u64>,
        all: &mut MessageTotals,
    ) {
        let Totals { histograms: [sizes, delays, bandwidths], pairs } = self.totals(envelope.class);
        let (mut count, bytes) = (0, envelope.bytes);
        for latency in latencies {
            count += 1;
            delays.add(latency);
            if latency > 0 {
                bandwidths.add_to(LogHistogram::bucket_of_real(bandwidth(bytes, latency)), 1);
            }
        }
        sizes.add_to(LogHistogram::bucket_of(bytes), count);
        let traffic = Traffic { count, bytes: bytes.saturating_mul(count) };
        pairs.entry(envelope.pair).or_default().add(traffic);
        all.add_matched(envelope.pair, traffic);
    }

    fn merge(&mut self, later: &Self) {
        later.classes.iter().for_each(|(class, totals)| self.totals(*class).merge(totals));
        self.rest.merge(&later.rest);
        self.is_lost |= later.is_lost;
        if self.classes.values().map(|totals| totals.pairs.len()).sum::<usize>() > MAX_PAIRS {
            std::mem::take(&mut self.classes).values().for_each(|totals| self.rest.merge(totals));
        }
        if self.is_lost || self.rest.pairs.len() > MAX_PAIRS {
            *self = Self { is_lost: true, ..Self::default() };
        }
    }

    fn write(&self, block_file: &BlockFile, links: u64) -> Result<[Option<u64>; 2]> {
        let append = |bytes: &[u8]| {
            let fits = bytes.len() as u64 <= links * BYTES_PER_LINK && !self.is_lost;
            fits.then(|| block_file.append(Kind::MessageIndex, bytes)).transpose()
        };
        let (mut classes, mut bytes) = (Vec::from_iter(&self.classes), Vec::new());
        let mut by_class = None;
        if self.rest.pairs.is_empty() {
            classes.sort_unstable_by_key(|(class, _)| **class);
            classes.iter().for_each(|(class, totals)| totals.encode(**class, &mut bytes));
            by_class = append(&bytes)?;
            if classes.len() <= 1 {
                return Ok([by_class; 2]);
            }
        }
        let mut all = self.rest.clone();
        classes.iter().for_each(|(_, totals)| all.merge(totals));
        bytes.clear();
        all.encode(Class::default(), &mut bytes);
        Ok([append(&bytes)?, by_class])
    }
}

/// Only the nodes of the finest tier have an index.
#[derive(Default)]
pub struct LinkDigest(pub Option<Box<(MessageIndex, [Option<u64>; 2])>>);

impl Digest for LinkDigest {
    #[inline(always)]
    fn merge(&mut self, later: Self) {
        match (&mut self.0, later.0) {
            (_, None) => {}
            (Some(ours), Some(theirs)) => ours.0.merge(&theirs.0),
            (None, theirs) => self.0 = theirs,
        }
    }

    fn seal(&mut self, block_file: &BlockFile, _: usize, links: u64) -> Result<()> {
        if let Some((node_index, offsets)) = self.0.as_deref_mut() {
            *offsets = node_index.write(block_file, links)?;
        }
        Ok(())
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.0.iter().for_each(|sealed| out.optionals(sealed.1));
    }
}

/// One class of an index, as it is stored.
pub struct Coded<'a> {
    pub class: Class,
    /// By [`Measure`].
    pub histograms: [&'a [u8]; 3],
    pairs: &'a [u8],
}

impl<'a> Coded<'a> {
    pub fn decode(input: &mut Input<'a>) -> Result<Self> {
        let ([communicator, tag], bits) = (input.optionals()?, input.row(u64::BITS + 1)?);
        let histograms = [input.bytes()?, input.bytes()?, input.bytes()?];
        Ok(Self { class: Class { communicator, tag, bits }, histograms, pairs: input.bytes()? })
    }

    /// In a trace with this many processes.
    pub fn each_pair(
        &self,
        processes: u32,
        mut visit: impl FnMut((ProcessId, ProcessId), Traffic),
    ) -> Result<()> {
        let mut input = Input(self.pairs);
        while !input.0.is_empty() {
            let (pair, [count, bytes]) =
                ((input.row(processes)?, input.row(processes)?), input.numbers()?);
            visit(pair, Traffic { count, bytes });
        }
        Ok(())
    }
}
