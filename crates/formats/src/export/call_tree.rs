//! A track's time by call path.

use rustc_hash::FxHashMap;
use weftline_model::{RegionId, TrackId};
use weftline_store::Moment;

use super::Export;
use crate::Result;

/// A region as entered beneath one chain of others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallPath {
    /// The path of the latest span that was open as it began, which is earlier in the list.
    pub parent: Option<usize>,
    /// What was entered.
    pub region: RegionId,
    /// Its spans, less those that resume.
    pub calls: u64,
    /// Their length.
    pub inclusive: u64,
    /// The time for which one of them was the latest open span.
    pub exclusive: u64,
}

impl Export<'_> {
    /// The call paths of a track's spans. A profile has none.
    pub fn call_tree(&self, track: TrackId) -> Result<Vec<CallPath>> {
        let labels = self.trace.labels()?;
        let (mut paths, mut places) = (Vec::<CallPath>::new(), FxHashMap::default());
        // Each open span's lane and path.
        let (mut open, mut now) = (Vec::<(u32, usize)>::new(), 0);
        self.replay(track, |moment| {
            let time = match moment {
                Moment::Enter(span, _) => span.start,
                Moment::Leave(span, _) => span.end,
                Moment::Instant(_) => return Ok(()),
            };
            let parent = open.last().map(|&(_, path)| path);
            let elapsed = time.saturating_sub(std::mem::replace(&mut now, time));
            if let Some(parent) = parent {
                paths[parent].exclusive = paths[parent].exclusive.saturating_add(elapsed);
            }
            if let Moment::Enter(span, _) = moment {
                let region = labels[span.label.index()].region;
                let path = *places.entry((parent, region)).or_insert_with(|| {
                    paths.push(CallPath { parent, region, ..CallPath::default() });
                    paths.len() - 1
                });
                paths[path].calls += u64::from(!span.resumed);
                let length = span.end.saturating_sub(span.start);
                paths[path].inclusive = paths[path].inclusive.saturating_add(length);
                open.push((span.lane, path));
            } else if let Moment::Leave(span, _) = moment
                && let Some(index) = open.iter().rposition(|&(lane, _)| lane == span.lane)
            {
                open.remove(index);
            }
            Ok(())
        })?;
        Ok(paths)
    }
}
