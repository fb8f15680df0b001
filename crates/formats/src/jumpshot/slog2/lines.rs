//! Which process and thread each of an SLOG2's lines stands for.

use rustc_hash::FxHashMap;
use weftline_model::{CommunicatorId, TrackId};

use super::tables::View;
use crate::jumpshot::places::{Member, Places};
use crate::{Builder, GetOrMake, Result};

/// Stands for the communicator of lines that the first view leaves out.
const UNMAPPED: i32 = -1;

#[derive(Default)]
pub struct Lines {
    places: Places,
    /// Each line's process and thread.
    threads: FxHashMap<i32, (i32, i32)>,
    /// MPE has a line for each thread in each communicator.
    communicators: FxHashMap<i32, i32>,
    tracks: FxHashMap<i32, TrackId>,
}

impl Lines {
    /// The first view's first column is the process. The others tell its threads apart.
    pub fn new(views: &[View]) -> Result<Self> {
        let mut lines = Self::default();
        for (line, path) in views.iter().take(1).flat_map(|view| &view.rows) {
            let place = match path[..] {
                [process] => (process, 0),
                [process, thread] => (process, thread),
                _ => (path.first().copied().unwrap_or(*line), *line),
            };
            lines.threads.insert(*line, place);
        }
        let of_mpe =
            |view: &&View| matches!(&view.columns[..], [first, _, ..] if first == "commID");
        for (line, path) in views.iter().filter(of_mpe).flat_map(|view| &view.rows) {
            if let Some(&(process @ 0.., _)) = lines.threads.get(line) {
                let member = Member { communicator: path[0], rank: path[1] };
                // Processes are looked up as members of the world.
                if member.communicator > 0 || member == (Member { communicator: 0, rank: process })
                {
                    lines.places.join(member, (0, process as u32))?;
                    lines.communicators.insert(*line, member.communicator);
                }
            }
        }
        Ok(lines)
    }

    #[inline]
    pub fn track(&mut self, line: i32, builder: &mut Builder) -> Result<TrackId> {
        self.tracks.get_or_make(line, || {
            let (communicator, rank, thread) = match self.threads.get(&line) {
                Some(&(process, thread)) => (0, process, thread),
                None => (if self.threads.is_empty() { 0 } else { UNMAPPED }, line, 0),
            };
            let (process, track) =
                self.places.thread(Member { communicator, rank }, thread, builder)?;
            if communicator == UNMAPPED {
                builder.process(process).name = format!("line {line}");
            }
            Ok(track)
        })
    }

    /// That of an arrow between two lines.
    #[inline]
    pub fn communicator(
        &mut self,
        a: i32,
        b: i32,
        builder: &mut Builder,
    ) -> Option<CommunicatorId> {
        let (a, b) = (*self.communicators.get(&a)?, *self.communicators.get(&b)?);
        self.places.communicator(a, b, builder)
    }
}
