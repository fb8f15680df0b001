//! How a sample is stored.

use weftline_model::{Sample, TaskId, Time};

use super::{Encode, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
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
    type Digest = ();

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
}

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

    /// This rank's part of them.
    pub fn share_samples(
        &self,
        comm: &dyn Comm,
        interval: &Interval,
        visit: impl FnMut(Sample),
    ) -> Result<()> {
        self.scan_share(self.roots().samples, interval, comm, visit)
    }
}
