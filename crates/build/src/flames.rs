//! Draws a timeline from samples, for a source that has nothing else.
//!
//! A sample stands for the stretch before it. Neighbouring samples that share a function share its
//! span. So a region's time is the sum of its samples' weights, but its spans are not its calls.

use rustc_hash::FxHashMap;
use weftline_model::{Point, Region, Role, SiteId, StackId, Time, TrackId};
use weftline_store::Tag;

use crate::{Arguments, Builder, Result};

#[derive(Default)]
struct Flame {
    /// The outermost first.
    open: Vec<Tag>,
    /// Where the latest sample's stretch ends.
    end: Time,
}

/// Takes each thread's samples in the order of time.
#[derive(Default)]
pub struct Flames {
    tracks: FxHashMap<TrackId, Flame>,
    tags: FxHashMap<SiteId, Tag>,
    path: Vec<Tag>,
    samples: u64,
    weight: u64,
}

impl Flame {
    fn close(&mut self, builder: &mut Builder, track: TrackId, keep: usize) -> Result<()> {
        self.open
            .drain(keep..)
            .try_for_each(|_| builder.end(track, None, self.end, Arguments::NONE))
    }
}

impl Flames {
    /// Adds a sample that stands for `weight` nanoseconds, and its spans.
    pub fn sample(
        &mut self,
        builder: &mut Builder,
        point: Point,
        stack: StackId,
        weight: u64,
    ) -> Result<()> {
        builder.sample(point, stack, weight)?;
        (self.samples, self.weight) = (self.samples + 1, self.weight.saturating_add(weight));
        self.find_path(builder, stack)?;
        let (flame, begun) =
            (self.tracks.entry(point.track).or_default(), point.time.saturating_sub(weight));
        let follows = !flame.open.is_empty() && begun < flame.end.saturating_add(weight);
        let shared = flame
            .open
            .iter()
            .zip(&self.path)
            .take_while(|(a, b)| follows && a.region == b.region)
            .count();
        flame.close(builder, point.track, shared)?;
        let start = if follows { flame.end } else { begun };
        for &tag in &self.path[shared..] {
            builder.begin(point.track, tag, start, Arguments::NONE)?;
            flame.open.push(tag);
        }
        flame.end = start.min(point.time).saturating_add(weight).max(start);
        Ok(())
    }

    /// A frame with no function goes by its module, and a run of those is one.
    fn find_path(&mut self, builder: &mut Builder, stack: StackId) -> Result<()> {
        self.path.clear();
        let mut next = Some(stack);
        while let Some(frame) = next.map(|id| builder.definitions().stacks[id.index()].clone()) {
            let site = &builder.definitions().sites[frame.site.index()];
            let is_named = !site.function.is_empty();
            let tag = match self.tags.get(&frame.site) {
                Some(&tag) => tag,
                None => {
                    let module = site.module.rsplit('/').next().filter(|it| !it.is_empty());
                    let module =
                        format!("[{}]", module.unwrap_or("unknown").trim_matches(['[', ']']));
                    let name = if is_named { site.function.clone() } else { module };
                    *self
                        .tags
                        .entry(frame.site)
                        .or_insert(builder.tag(Region::new(name, Role::Compute), None)?)
                }
            };
            if is_named || self.path.last().is_none_or(|last| last.region != tag.region) {
                self.path.push(tag);
            }
            next = frame.caller;
        }
        self.path.reverse();
        Ok(())
    }

    /// Ends the spans, and notes the `clock` that took the samples.
    pub fn finish(self, builder: &mut Builder, clock: &str) -> Result<()> {
        let sampling = builder.run.sampling.get_or_insert_default();
        sampling.clocks.insert(clock.into());
        (sampling.samples, sampling.cpu_ns) =
            (sampling.samples + self.samples, sampling.cpu_ns.saturating_add(self.weight));
        self.tracks.into_iter().try_for_each(|(track, mut flame)| flame.close(builder, track, 0))
    }
}
