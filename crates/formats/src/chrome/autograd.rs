//! Links the threads that run PyTorch's backward passes to those that called them.
//!
//! The profiler shows nothing on a thread that waits for autograd. So a stretch between two of its events is
//! taken for a wait if a backward pass lies in it.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Link, LinkKind, Point, Time, TrackId, TrackKind};

use crate::{Builder, Result};

type Stretch = (Time, Time);

#[derive(Default)]
pub struct Autograd {
    /// For each thread, when its spans begin and end.
    events: FxHashMap<TrackId, Vec<Time>>,
    /// The threads that run forward passes.
    pub callers: FxHashSet<TrackId>,
    backward: FxHashMap<TrackId, Vec<Stretch>>,
}

impl Autograd {
    #[inline]
    pub fn add(&mut self, track: TrackId, span: Stretch, is_backward: bool) {
        self.events.entry(track).or_default().extend([span.0, span.1]);
        if is_backward {
            self.backward.entry(track).or_default().push(span);
        }
    }

    /// The thread's last event until a time, and its next.
    fn around(&self, track: TrackId, time: Time) -> Option<Stretch> {
        let events = self.events.get(&track)?;
        let next = events.partition_point(|it| *it <= time);
        Some((events[next.checked_sub(1)?], events.get(next).copied().unwrap_or(Time::MAX)))
    }

    pub fn finish(mut self, builder: &mut Builder) -> Result<()> {
        self.events.values_mut().for_each(|it| it.sort_unstable());
        let mut backward = Vec::from_iter(std::mem::take(&mut self.backward));
        backward.sort_unstable_by_key(|it| it.0);
        for (helper, steps) in backward {
            if !self.callers.is_empty() && !self.callers.contains(&helper) {
                self.link_passes(helper, steps, builder)?;
            }
        }
        Ok(())
    }

    /// A backward pass is all the steps that lie between the same two events of their caller's.
    fn link_passes(
        &self,
        helper: TrackId,
        mut steps: Vec<Stretch>,
        builder: &mut Builder,
    ) -> Result<()> {
        builder.track(helper).kind = TrackKind::Worker;
        steps.sort_unstable();
        let mut rest = &steps[..];
        while let [(start, _), ..] = *rest {
            let callers = self.callers.iter().filter_map(|&it| Some((self.around(it, start)?, it)));
            let Some(((_, next), caller)) = callers.max() else {
                rest = &rest[1..];
                continue;
            };
            let pass;
            (pass, rest) = rest.split_at(rest.partition_point(|it| it.0 < next).max(1));
            link(builder, LinkKind::Launch, (caller, start), (helper, start))?;
            if let Some(end) = pass.iter().map(|it| it.1).max().filter(|end| *end <= next) {
                link(builder, LinkKind::Dependency, (helper, end), (caller, end))?;
            }
        }
        Ok(())
    }
}

fn link(
    builder: &mut Builder,
    kind: LinkKind,
    from: (TrackId, Time),
    to: (TrackId, Time),
) -> Result<()> {
    let [from, to] = [from, to].map(|(track, time)| Some(Point { track, time }));
    builder.link(&Link { kind, from, to, ..Link::default() })
}
