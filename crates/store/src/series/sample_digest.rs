//! What a node says of the samples beneath a child: their tracks, and a few that stand for all.
//!
//! ```text
//! digest:  least track, greatest - least, and with one track:
//!          the weight of all, then for each of the few:  stack, time - the time before
//! ```
//!
//! The few are a stratified sample by weight, so a stack's expected share of them is its share of all.

use weftline_model::{Sample, StackId, Time, TrackId};

use super::bounds::Bounds;
use crate::file::block::BlockFile;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;
use crate::{Result, Trace};

/// How many samples stand for all those beneath a child.
const FEW: u64 = 16;

#[derive(Clone, Copy)]
struct Drawn {
    time: Time,
    stack: StackId,
    weight: u64,
}

#[derive(Default)]
pub struct SampleDigest {
    tracks: Bounds<1>,
    samples: Vec<Drawn>,
}

/// The `part`th of [`FEW`] shares of `total`, which add up to it.
fn share(total: u64, part: u64) -> u64 {
    total / FEW + u64::from(part < total % FEW)
}

impl SampleDigest {
    pub fn of(&Sample { track, time, stack, weight, .. }: &Sample) -> Self {
        let tracks = Bounds::of([Some(track.0.into())]);
        Self { tracks, samples: vec![Drawn { time, stack, weight }] }
    }

    fn weight(&self) -> u64 {
        self.samples.iter().fold(0, |sum, it| sum.saturating_add(it.weight))
    }

    /// One from each equal part of the weight. Its place there varies, lest a loop keep in step.
    fn draw(&self) -> Vec<Drawn> {
        let (total, mut rest) = (self.weight(), self.samples.iter());
        let Some(mut current) = rest.next() else { return Vec::new() };
        let (mut passed, mut begun, mut noise) = (current.weight, 0, current.time);
        let draw = |part| {
            let weight = share(total, part);
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let target = begun + ((u128::from(noise) * u128::from(weight)) >> 64) as u64;
            while passed <= target
                && let Some(next) = rest.next()
            {
                (current, passed) = (next, passed.saturating_add(next.weight));
            }
            begun += weight;
            Drawn { weight, ..*current }
        };
        (0..FEW).map(draw).collect()
    }

    /// The few, or `None` if the digest has none, as with several tracks and in older files.
    pub fn read(mut digest: Input, trace: &Trace) -> Result<Option<Vec<Sample>>> {
        if digest.0.is_empty() {
            return Ok(None);
        }
        let [Some(track), Some(0)] = digest.optionals()? else { return Ok(None) };
        let track: TrackId = crate::file::bytes::row(track, trace.rows().tracks)?;
        let (total, correction, mut seen) = (digest.number()?, trace.correction(track)?, 0);
        let read = |part| {
            let stack = digest.row(trace.rows().stacks)?;
            seen = digest.difference(seen)?;
            let (time, weight) = (correction.apply(seen), share(total, part));
            Ok(Sample { track, time, stack, task: None, weight })
        };
        (0..FEW).map(read).collect::<Result<_>>().map(Some)
    }
}

impl Digest for SampleDigest {
    fn merge(&mut self, mut later: Self) {
        self.tracks.merge(later.tracks);
        self.samples.append(&mut later.samples);
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.tracks.encode(out);
        if self.tracks.is_single(0) {
            out.number(self.weight());
            let mut before = 0;
            for Drawn { time, stack, .. } in self.draw() {
                out.number(stack.0.into());
                out.difference(time, std::mem::replace(&mut before, time));
            }
        }
    }

    fn seal(&mut self, _: &BlockFile, _: usize, _: u64) -> Result<()> {
        self.samples = self.draw();
        Ok(())
    }
}
