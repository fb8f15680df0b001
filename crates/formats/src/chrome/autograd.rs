//! Links the threads that run PyTorch's backward passes to those that called them.
//!
//! A stretch between two of a caller's events is taken for a wait if a backward pass lies in it.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Link, LinkKind, Point, Time, TrackId, TrackKind};

use super::edges::{Edges, Stretch};
use crate::{Builder, Result};

#[derive(Default)]
pub struct Autograd {
    /// The threads that run forward passes.
    pub callers: FxHashSet<TrackId>,
    backward: FxHashMap<TrackId, Vec<Stretch>>,
}

impl Autograd {
    /// Adds a step of a backward pass.
    pub fn add(&mut self, track: TrackId, span: Stretch) {
        self.backward.entry(track).or_default().push(span);
    }

    pub fn finish(mut self, edges: &Edges, builder: &mut Builder) -> Result<()> {
        let mut backward = Vec::from_iter(std::mem::take(&mut self.backward));
        backward.sort_unstable_by_key(|it| it.0);
        for (helper, steps) in backward {
            if !self.callers.is_empty() && !self.callers.contains(&helper) {
                self.link_passes(helper, steps, edges, builder)?;
            }
        }
        Ok(())
    }

    /// A backward pass is all the steps that lie between the same two events of their caller's.
    fn link_passes(
        &self,
        helper: TrackId,
        mut steps: Vec<Stretch>,
        edges: &Edges,
        builder: &mut Builder,
    ) -> Result<()> {
        builder.track(helper).kind = TrackKind::Worker;
        steps.sort_unstable();
        let mut rest = &steps[..];
        while let [(start, _), ..] = *rest {
            let callers =
                self.callers.iter().filter_map(|&it| Some((edges.around(it, start)?, it)));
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
