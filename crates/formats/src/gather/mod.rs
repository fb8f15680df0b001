//! What spans tracks, taken in any order and written once all tracks are known.

mod flows;
mod link_coding;
mod messages;
mod readings;

pub(crate) use flows::Flows;
pub use flows::{FlowId, FlowStep};
pub use messages::{Channel, End, MessageInlet, Messages};
pub use readings::{ReadingInlet, Readings};
use weftline_model::{Link, Point, ProcessId, Time, TrackId};

/// Turns a reader's own numbers and times into the trace's. The default changes nothing.
#[derive(Default)]
pub struct Placement {
    /// The row that each of the reader's tracks has got.
    pub tracks: Vec<TrackId>,
    /// The same for its processes.
    pub processes: Vec<ProcessId>,
    /// The reader's time at which the trace begins.
    pub origin: Time,
}

impl Placement {
    /// Places a time.
    #[inline]
    pub fn time(&self, time: Time) -> Time {
        time.saturating_sub(self.origin)
    }

    /// Places a process.
    #[inline]
    pub fn process(&self, process: ProcessId) -> ProcessId {
        self.processes.get(process.index()).copied().unwrap_or(process)
    }

    /// Places a track.
    #[inline]
    pub fn track(&self, track: TrackId) -> TrackId {
        self.tracks.get(track.index()).copied().unwrap_or(track)
    }

    /// Places a link.
    #[inline]
    pub fn link(&self, link: Link) -> Link {
        let point = |end: Point| Point { track: self.track(end.track), time: self.time(end.time) };
        Link {
            from: link.from.map(point),
            to: link.to.map(point),
            peer: link.peer.map(|peer| self.process(peer)),
            posted: link.posted.map(|time| self.time(time)),
            released: link.released.map(|time| self.time(time)),
            ..link
        }
    }
}
