//! Writes a track again from its leaves alone.

use weftline_model::{Time, TrackId};

use super::leaf::{LeafReader, Step};
use super::{TrackWriter, Written};
use crate::file::block::{self, Kind};
use crate::file::bytes::Input;
use crate::{Error, Result, Trace, TraceWriter};

impl Trace {
    /// The track that a leaf belongs to.
    pub(crate) fn track_of_leaf(&self, offset: u64) -> Result<TrackId> {
        Input(&block::read(self.bytes(), offset, Kind::Timeline)?).row(self.rows().tracks)
    }

    /// Copies a track's leaves, in order, up to the first that makes no sense. Returns the track
    /// with its last time.
    pub(crate) fn copy_track(
        &self,
        track: TrackId,
        leaves: &[u64],
        writer: &TraceWriter,
    ) -> Result<(Written, Time)> {
        let mut copy = writer.track(track);
        match leaves.iter().try_for_each(|&offset| self.copy_leaf(track, offset, &mut copy)) {
            Ok(()) | Err(Error::Damaged(_)) => {
                let end = copy.now();
                Ok((copy.finish(end)?, end))
            }
            Err(error) => Err(error),
        }
    }

    /// Copies all of a track's leaves.
    pub(crate) fn copy_whole_track(
        &self,
        track: TrackId,
        leaves: &[u64],
        writer: &TraceWriter,
    ) -> Result<Written> {
        let mut copy = writer.track(track);
        leaves.iter().try_for_each(|&offset| self.copy_leaf(track, offset, &mut copy))?;
        let end = copy.now().max(self.tracks()?[track.index()].end);
        copy.finish(end)
    }

    fn copy_leaf(&self, track: TrackId, offset: u64, copy: &mut TrackWriter) -> Result<()> {
        let (bytes, rows, tags) =
            (block::read(self.bytes(), offset, Kind::Timeline)?, self.rows(), self.tags()?);
        let mut leaf = LeafReader::new(&bytes, self.correction(track)?, rows.labels, rows.keys)?;
        if leaf.open.len() != copy.depth() {
            return Err(Error::damaged("a track's leaves do not agree"));
        }
        let mut task = None;
        while let Some(step) = leaf.next()? {
            match step {
                Step::Enter(span) => {
                    copy.enter_piece(tags[span.label.index()], span.start, span.resumed)?;
                }
                Step::Leave { index, end, finished, .. } if index < copy.depth() => {
                    copy.assign(index, task.take());
                    copy.end(index, end, finished)?;
                }
                Step::Leave { .. } => {}
                Step::Instant(label, time) => copy.instant(tags[label.index()], time, &[])?,
                Step::Argument(argument) => copy.attach(argument.key, (&argument.value).into()),
                Step::Task(id) => task = Some(id),
            }
        }
        Ok(())
    }
}
