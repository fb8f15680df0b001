//! How a sample is stored.

use std::ops::ControlFlow;

use weftline_model::{Sample, TaskId, Time, TrackId};

use super::sample_digest::SampleDigest;
use super::{Encode, Item, bounds};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
use crate::file::tree::{self, Next};
use crate::{Comm, Interval, Result, Trace};

impl Encode for Sample {
    fn encode(&self, base: &mut u64, out: &mut Vec<u8>) {
        out.number(self.track.0.into());
        out.number(self.weight);
        out.optionals([self.task.map(|task| task.0)]);
        out.number(self.stack.0.into());
        out.difference(self.time, std::mem::replace(base, self.time));
    }
}

impl Item for Sample {
    const KIND: Kind = Kind::Samples;
    type Base = Time;
    type Digest = SampleDigest;

    fn decode(input: &mut Input, base: &mut u64, trace: &Trace) -> Result<Self> {
        let (track, weight) = (input.row(trace.rows().tracks)?, input.number()?);
        let [task] = input.optionals()?;
        let stack = input.row(trace.rows().stacks)?;
        *base = input.difference(*base)?;
        let time = trace.correction(track)?.apply(*base);
        Ok(Self { track, time, stack, task: task.map(TaskId), weight })
    }

    fn keys(&self) -> (u64, u64) {
        (self.time, self.time)
    }

    fn digest(&self) -> SampleDigest {
        SampleDigest::of(self)
    }
}

/// A few hundred samples, which can be read apart from the others.
pub struct SampleLeaf(u64);

/// Laid out as a sample with no weight.
pub struct SendStack(pub Sample);

impl Encode for SendStack {
    fn encode(&self, base: &mut u64, out: &mut Vec<u8>) {
        self.0.encode(base, out);
    }
}

impl Item for SendStack {
    const KIND: Kind = Kind::SendStacks;
    type Base = Time;
    type Digest = ();

    fn decode(input: &mut Input, base: &mut u64, trace: &Trace) -> Result<Self> {
        Sample::decode(input, base, trace).map(Self)
    }

    fn keys(&self) -> (u64, u64) {
        self.0.keys()
    }
}

impl Trace {
    /// Visits the stacks from which sampled threads sent, each track's in order. One holds until
    /// its track's next.
    pub fn scan_send_stacks(&self, mut visit: impl FnMut(Sample)) -> Result<()> {
        self.scan(self.roots().send_stacks, &crate::ALL_TIME, |SendStack(stack)| {
            visit(stack);
            Ok(())
        })
    }

    /// Whether it has any sample.
    pub fn has_samples(&self) -> bool {
        self.roots().samples.is_some()
    }

    /// Visits every sample in `interval`.
    pub fn scan_samples(
        &self,
        interval: Interval,
        visit: impl FnMut(Sample) -> Result<()>,
    ) -> Result<()> {
        self.scan(self.roots().samples, &interval, visit)
    }

    /// The leaves that may hold samples in `interval`, for threads to share.
    pub fn sample_leaves(&self, interval: &Interval) -> Result<Vec<SampleLeaf>> {
        let mut leaves = Vec::new();
        tree::walk(self.bytes(), self.roots().samples, &mut |child| {
            if !child.overlaps(interval) {
                return Ok(Next::Sibling);
            }
            leaves.extend(child.leaf.map(SampleLeaf));
            Ok(Next::Children)
        })?;
        Ok(leaves)
    }

    /// Visits a leaf's samples in `interval`.
    pub fn scan_sample_leaf(
        &self,
        &SampleLeaf(offset): &SampleLeaf,
        interval: &Interval,
        mut visit: impl FnMut(Sample),
    ) -> Result<()> {
        let mut visit = |sample| {
            visit(sample);
            Ok(ControlFlow::Continue(()))
        };
        self.read_leaf(offset, interval, &mut visit).map(drop)
    }

    /// Visits a track's samples in `interval`. Where hundreds lie within less than `resolution`
    /// nanoseconds, a few that have the weight of all stand for them.
    pub fn scan_track_samples(
        &self,
        track: TrackId,
        interval: &Interval,
        resolution: Time,
        mut visit: impl FnMut(Sample),
    ) -> Result<()> {
        tree::walk(self.bytes(), self.roots().samples, &mut |child| {
            if !child.overlaps(interval) || !bounds::may_hold(child.digest, 0, track.0.into())? {
                return Ok(Next::Sibling);
            }
            if child.last - child.first < resolution
                && let Some(few) = SampleDigest::read(child.digest, self)?
            {
                few.into_iter().filter(|it| interval.contains(&it.time)).for_each(&mut visit);
                return Ok(Next::Sibling);
            }
            let Some(offset) = child.leaf else { return Ok(Next::Children) };
            let own = |sample: Sample| {
                if sample.track == track {
                    visit(sample);
                }
            };
            self.scan_sample_leaf(&SampleLeaf(offset), interval, own).map(|()| Next::Sibling)
        })
    }

    /// This rank's part of all samples in `interval`.
    pub fn share_samples(
        &self,
        comm: &dyn Comm,
        interval: &Interval,
        visit: impl FnMut(Sample),
    ) -> Result<()> {
        self.scan_share(self.roots().samples, interval, comm, visit)
    }
}
