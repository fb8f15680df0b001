//! Divides the tracks into sets that are sorted and written side by side.

use std::path::Path;

use rayon::prelude::*;
use weftline_model::{Time, TrackId};
use weftline_store::TraceWriter;

use super::marks::Marks;
use super::spans::{Context, Spans};
use super::stack::Outlet;
use crate::job::ticker;
use crate::{Notes, Progress, Result};

/// It is fixed, so that memory does not depend on the machine.
const SHARDS: usize = 4;

pub struct Shard {
    pub marks: Marks,
    pub spans: Spans,
}

pub struct Shards([Shard; SHARDS]);

impl Shards {
    pub fn new(folder: &Path) -> Self {
        Self(std::array::from_fn(|_| Shard {
            marks: Marks::new(folder),
            spans: Spans::new(folder),
        }))
    }

    #[inline]
    pub fn of(&mut self, track: TrackId) -> &mut Shard {
        &mut self.0[track.index() % SHARDS]
    }

    /// `ends` has the last time of each track's file.
    pub fn write(
        mut self,
        writer: &mut TraceWriter,
        context: &Context,
        ends: &[Time],
        notes: &mut Notes,
        progress: &dyn Progress,
    ) -> Result<()> {
        // Two marks are read, and then the span that they make.
        let steps = self.0.iter().map(|shard| shard.marks.count * 3 / 2 + shard.spans.count);
        progress.begin("building the trace", steps.sum());
        for Shard { marks, spans } in &mut self.0 {
            marks.sorter.set_aside().and_then(|()| spans.sorter.set_aside())?;
        }
        let shards = self.0.into_par_iter().map(|Shard { marks, mut spans }| {
            let (mut notes, tick) = (Notes::default(), &mut ticker(progress));
            let last = &|track: TrackId| ends[track.index()];
            marks.pair(
                context.tags,
                &mut Outlet { spans: &mut spans, last, notes: &mut notes },
                tick,
            )?;
            Ok((spans.write(writer, context, &mut notes, tick)?, notes))
        });
        for (tracks, more) in shards.collect::<Result<Vec<_>>>()? {
            notes.add(more);
            for (track, written, end) in tracks {
                let row = &mut writer.definitions.tracks[track.index()];
                row.end = row.end.max(end);
                writer.add_track(written);
            }
        }
        Ok(())
    }
}
