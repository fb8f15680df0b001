//! Plays a track back in the order of time, with each span known whole as it begins.
//!
//! A leaf tells of a span's end, task and arguments only where it ends. Short spans are waited for
//! in a queue. The few long ones are found in a pass before.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use weftline_model::{Instant, Span, TrackId};

use super::Activity;
use super::scan::Sight;
use crate::{Error, Interval, Result, Trace};

/// A span with more steps inside it is a long one.
const WINDOW: u64 = 1 << 14;
/// A span nests on the first strand where it can, among this many. Later strands hold one at a time.
const MAX_SOUGHT: usize = 64;

/// A step of a replay.
///
/// Each span has a *strand*, on which spans nest strictly. It is 0 unless the span overlaps
/// another there.
#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    /// A span begins on a strand.
    Enter(&'a Span, u32),
    /// The latest open span of a strand ends.
    Leave(&'a Span, u32),
    /// An instant.
    Instant(&'a Instant),
}

enum Queued {
    /// With the step at which it ends, once that is known.
    Enter(Option<(Span, u64)>),
    Leave(u32),
    Instant(Instant),
}

/// The open spans, by lane, and for each strand the steps at which its spans end.
#[derive(Default)]
struct Stage {
    open: FxHashMap<u32, (Span, u32)>,
    strands: Vec<Vec<u64>>,
    /// Those beyond the first few whose spans have ended.
    emptied: Vec<usize>,
}

fn disagree() -> Error {
    Error::damaged("a track's leaves do not agree")
}

impl Stage {
    fn play(&mut self, step: Queued, visit: &mut impl FnMut(Moment) -> Result<()>) -> Result<()> {
        match step {
            Queued::Enter(span) => {
                let (span, last) = span.ok_or_else(disagree)?;
                let fits = |ends: &Vec<u64>| ends.last().is_none_or(|&end| end > last);
                let strand = self.strands.iter().take(MAX_SOUGHT).position(fits);
                let spare = || {
                    std::iter::from_fn(|| self.emptied.pop())
                        .find(|&it| self.strands[it].is_empty())
                };
                let strand = strand.or_else(spare).unwrap_or(self.strands.len());
                self.strands.resize_with(self.strands.len().max(strand + 1), Vec::new);
                self.strands[strand].push(last);
                visit(Moment::Enter(&span, strand as u32))?;
                let earlier = self.open.insert(span.lane, (span, strand as u32));
                earlier.map_or(Ok(()), |_| Err(disagree()))
            }
            Queued::Leave(lane) => {
                let (span, strand) = self.open.remove(&lane).ok_or_else(disagree)?;
                self.strands[strand as usize].pop();
                self.emptied.extend(Some(strand as usize).filter(|&it| it >= MAX_SOUGHT));
                visit(Moment::Leave(&span, strand))
            }
            Queued::Instant(instant) => visit(Moment::Instant(&instant)),
        }
    }
}

impl Trace {
    /// Visits what touches `interval` on a track, in the order of time. Spans are clipped to it.
    pub fn replay_track(
        &self,
        track: TrackId,
        interval: Interval,
        mut visit: impl FnMut(Moment) -> Result<()>,
    ) -> Result<()> {
        let (from, to) = (*interval.start(), *interval.end());
        let clip = |span: Span| Span { start: span.start.max(from), end: span.end.min(to), ..span };
        let (mut long, mut begun, mut step) = (FxHashMap::default(), FxHashMap::default(), 0);
        self.scan_sights(track, interval.clone(), |sight| {
            match sight {
                Sight::Begun(lane) => drop(begun.insert(lane, step)),
                Sight::Whole(Activity::Span(span)) => {
                    let first = begun.remove(&span.lane).ok_or_else(disagree)?;
                    long.extend((step - first > WINDOW).then(|| (first, (clip(span), step))));
                }
                Sight::Whole(Activity::Instant(_)) => {}
            }
            step += 1;
            Ok(())
        })?;
        if !begun.is_empty() {
            return Err(disagree());
        }

        let (mut queue, mut played, mut stage) = (VecDeque::new(), 0, Stage::default());
        self.scan_sights(track, interval, |sight| {
            let step = played + queue.len() as u64;
            let next = match sight {
                Sight::Begun(lane) => {
                    begun.insert(lane, step);
                    Queued::Enter(long.remove(&step))
                }
                Sight::Whole(Activity::Span(span)) => {
                    let lane = span.lane;
                    if let Some(place) =
                        begun.get(&lane).and_then(|first| first.checked_sub(played))
                    {
                        queue[place as usize] = Queued::Enter(Some((clip(span), step)));
                    }
                    Queued::Leave(lane)
                }
                Sight::Whole(Activity::Instant(instant)) => Queued::Instant(instant),
            };
            queue.push_back(next);
            while !matches!(queue.front(), Some(Queued::Enter(None)))
                && let Some(step) = queue.pop_front()
            {
                played += 1;
                stage.play(step, &mut visit)?;
            }
            Ok(())
        })?;
        if queue.is_empty() { Ok(()) } else { Err(disagree()) }
    }
}
