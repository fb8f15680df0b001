//! Reads whole spans and instants off a track.

use std::mem::take;

use weftline_model::{Correction, Instant, Span, Time, TrackId};

use super::digest::each_entry;
use super::leaf::{LeafReader, Step};
use crate::file::block::{self, Kind};
use crate::file::tree::{self, Child, Next};
use crate::{Interval, Result, Trace};

/// Something on a timeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// A span.
    Span(Span),
    /// An instant.
    Instant(Instant),
}

/// What a scan comes upon.
pub enum Sight {
    /// The beginning of the next span on this lane.
    Begun(u32),
    Whole(Activity),
}

impl Trace {
    /// Walks a track's tree, with its keys turned into the trace's times.
    pub(super) fn walk_track(
        &self,
        track: TrackId,
        visit: impl FnMut(Child, &Correction) -> Result<Next>,
    ) -> Result<()> {
        self.walk_track_from(track, false, visit)
    }

    /// The same, or from its end.
    pub(super) fn walk_track_from(
        &self,
        track: TrackId,
        backwards: bool,
        mut visit: impl FnMut(Child, &Correction) -> Result<Next>,
    ) -> Result<()> {
        let correction = self.correction(track)?;
        tree::walk_from(self.bytes(), self.timeline(track)?, backwards, &mut |child| {
            let (first, last) = (correction.apply(child.first), correction.apply(child.last));
            visit(Child { first, last, ..child }, correction)
        })
    }

    /// Decodes the child if it is a leaf, and else asks for its children.
    pub(super) fn open_leaf(
        &self,
        child: &Child,
        correction: &Correction,
        read: impl FnOnce(&mut LeafReader) -> Result<()>,
    ) -> Result<Next> {
        if let Some(offset) = child.leaf {
            let leaf = block::read(self.bytes(), offset, Kind::Timeline)?;
            read(&mut LeafReader::new(&leaf, correction, self.rows().labels, self.rows().keys)?)?;
        }
        Ok(Next::Children)
    }

    /// Visits a track's spans and instants that touch `interval`, in the order that they end.
    pub fn scan_track(
        &self,
        track: TrackId,
        interval: Interval,
        mut visit: impl FnMut(Activity) -> Result<()>,
    ) -> Result<()> {
        self.scan_sights(track, interval, |sight| match sight {
            Sight::Begun(_) => Ok(()),
            Sight::Whole(activity) => visit(activity),
        })
    }

    /// The same, with each span's beginning too.
    pub(super) fn scan_sights(
        &self,
        track: TrackId,
        interval: Interval,
        mut visit: impl FnMut(Sight) -> Result<()>,
    ) -> Result<()> {
        let (from, to) = (*interval.start(), *interval.end());
        let mut reached = false;
        // The lanes of wanted spans that have not ended yet, in order.
        let mut awaited: Vec<u32> = Vec::new();
        self.walk_track(track, |child, correction| {
            if child.first > to {
                if awaited.is_empty() {
                    return Ok(Next::Stop);
                }
                let mut ends = false;
                each_entry(child.digest, self.rows().regions, |entry| {
                    ends |= entry.longest.is_some() && awaited.binary_search(&entry.lane).is_ok();
                })?;
                if !ends {
                    return Ok(Next::Sibling);
                }
            } else if child.last < from {
                return Ok(Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| {
                let (mut arguments, mut task) = (Vec::new(), None);
                while let Some(step) = leaf.next()? {
                    if !reached && leaf.now >= from {
                        reached = true;
                        let mut earlier = Vec::from_iter(leaf.open.iter().copied());
                        match step {
                            Step::Enter(_) => drop(earlier.pop()),
                            Step::Leave { span, index, .. } => earlier.insert(index, span),
                            _ => {}
                        }
                        let mut wanted = earlier.iter().filter(|span| span.start <= to);
                        wanted.try_for_each(|span| visit(Sight::Begun(span.lane)))?;
                    }
                    match step {
                        Step::Enter(span) if interval.contains(&span.start) => {
                            visit(Sight::Begun(span.lane))?;
                        }
                        Step::Enter(_) => {}
                        Step::Argument(argument) => arguments.push(argument),
                        Step::Task(id) => task = Some(id),
                        Step::Leave { span, end, finished, .. } => {
                            let (arguments, task) = (take(&mut arguments), task.take());
                            let (lane, label, start) = (span.lane, span.label, span.start);
                            if start <= to && end >= from {
                                let span = Span {
                                    track,
                                    label,
                                    start,
                                    end,
                                    lane,
                                    finished,
                                    resumed: span.resumed,
                                    task,
                                    arguments,
                                };
                                visit(Sight::Whole(Activity::Span(span)))?;
                            }
                        }
                        Step::Instant(label, time) => {
                            let arguments = take(&mut arguments);
                            if interval.contains(&time) {
                                let instant = Instant { track, label, time, arguments };
                                visit(Sight::Whole(Activity::Instant(instant)))?;
                            }
                        }
                    }
                }
                let wanted = leaf.open.iter().filter(|span| span.start <= to);
                awaited = wanted.map(|span| span.lane).collect();
                awaited.sort_unstable();
                Ok(())
            })
        })
    }

    /// The span that a click on a lane means: the one at `time` if it is at least `tolerance`
    /// long, and else the longest within `tolerance` of it.
    pub fn span_at(
        &self,
        track: TrackId,
        lane: u32,
        time: Time,
        tolerance: Time,
    ) -> Result<Option<Span>> {
        let merit = |span: &Span| {
            let length = span.end - span.start;
            ((span.start..=span.end).contains(&time) && length >= tolerance, length)
        };
        let mut best: Option<Span> = None;
        self.scan_track(track, around(time, tolerance), |activity| {
            if let Activity::Span(span) = activity
                && span.lane == lane
                && best.as_ref().is_none_or(|best| merit(&span) > merit(best))
            {
                best = Some(span);
            }
            Ok(())
        })?;
        Ok(best)
    }

    /// The instant nearest to `time`, within `tolerance`.
    pub fn instant_at(
        &self,
        track: TrackId,
        time: Time,
        tolerance: Time,
    ) -> Result<Option<Instant>> {
        let mut best: Option<Instant> = None;
        self.scan_track(track, around(time, tolerance), |activity| {
            if let Activity::Instant(instant) = activity
                && best
                    .as_ref()
                    .is_none_or(|best| instant.time.abs_diff(time) < best.time.abs_diff(time))
            {
                best = Some(instant);
            }
            Ok(())
        })?;
        Ok(best)
    }
}

fn around(time: Time, tolerance: Time) -> Interval {
    time.saturating_sub(tolerance)..=time.saturating_add(tolerance)
}
