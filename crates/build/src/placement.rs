//! Turns a reader's own numbers and times into the trace's.

use weftline_model::{Link, Point, ProcessId, Time, TrackId};

/// Where one of a reader's tracks or processes goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Row<Id> {
    pub id: Id,
    /// The reader's time at which the trace begins. Files that are read as one differ in it.
    pub origin: i128,
}

/// The default changes nothing.
#[derive(Default)]
pub struct Placement {
    pub(crate) tracks: Vec<Row<TrackId>>,
    pub(crate) processes: Vec<Row<ProcessId>>,
}

impl<Id> Row<Id> {
    #[inline]
    pub fn time(&self, time: Time) -> Time {
        (i128::from(time) - self.origin).clamp(0, Time::MAX.into()) as Time
    }
}

impl Placement {
    #[inline]
    pub(crate) fn process(&self, id: ProcessId) -> Row<ProcessId> {
        self.processes.get(id.index()).copied().unwrap_or(Row { id, origin: 0 })
    }

    #[inline]
    pub(crate) fn track(&self, id: TrackId) -> Row<TrackId> {
        self.tracks.get(id.index()).copied().unwrap_or(Row { id, origin: 0 })
    }

    #[inline]
    pub(crate) fn point(&self, point: Point) -> Point {
        let row = self.track(point.track);
        Point { track: row.id, time: row.time(point.time) }
    }

    #[inline]
    pub(crate) fn link(&self, link: Link) -> Link {
        let time = |(time, end): (Time, Point)| self.track(end.track).time(time);
        Link {
            from: link.from.map(|end| self.point(end)),
            to: link.to.map(|end| self.point(end)),
            peer: link.peer.map(|peer| self.process(peer).id),
            posted: link.posted.zip(link.to).map(time),
            released: link.released.zip(link.from).map(time),
            ..link
        }
    }
}
