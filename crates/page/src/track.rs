//! What the page keeps of one track. Whenever that outgrows its budget, the pixel doubles, and
//! what is shorter than a pixel is merged with its like in that pixel.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use weftline_model::{Instant, RegionId, Span, Time, TrackId};
use weftline_query::entry::arguments_of;
use weftline_query::tiles::MAX_LANES;
use weftline_query::{Result, Subject};
use weftline_store::{CallPaths, Interval, Moment, Trace};

use super::{Related, Tables};

replies! {
    pub struct KeptTrack {
        /// Lane, label, start, length, and more if there is any.
        spans: Vec<(u32, u32, Time, Time, Option<KeptSpan>)>,
        /// Of the others: lane, region, start, length, the time that they fill, the longest.
        cells: Vec<(u32, u32, Time, Time, Time, Time)>,
        /// Label, time, and how many stand there.
        instants: Vec<(u32, Time, u64)>,
        /// The arguments of instants, by their places.
        notes: Vec<(usize, Vec<(String, String)>)>,
        /// Each call path's parent and region. The first is the root.
        paths: Vec<(u32, u32)>,
        /// Path, start, length, the time for which it was the whole path, the calls that began.
        slices: Vec<(u32, Time, Time, Time, u64)>,
    }

    pub struct KeptSpan {
        finished: bool,
        task: Option<String>,
        arguments: Vec<(String, String)>,
        related: Option<Related>,
    }
}

/// A span that has not yet ended.
struct Open {
    lane: u32,
    region: RegionId,
    /// The call path that ends in it.
    path: u32,
}

/// Some time that lies somewhere from `start` to `end`.
#[derive(Clone, Copy)]
struct Part {
    start: Time,
    end: Time,
    time: Time,
    longest: Time,
    count: u64,
}

impl Part {
    fn whole(start: Time, end: Time, count: u64) -> Self {
        Self { start, end, time: end - start, longest: end - start, count }
    }
}

#[derive(Default)]
struct Parts<K> {
    long: Vec<(K, Part)>,
    short: FxHashMap<(K, Time), Part>,
}

impl<K: Copy + Default + Hash + Ord> Parts<K> {
    #[inline]
    fn add(&mut self, key: K, part: Part, pixel: Time) {
        if part.end - part.start >= pixel {
            return self.long.push((key, part));
        }
        let sum = self.short.entry((key, part.start >> pixel.ilog2()));
        let sum = sum.or_insert(Part { time: 0, count: 0, ..part });
        (sum.start, sum.end) = (sum.start.min(part.start), sum.end.max(part.end));
        (sum.time, sum.count) = (sum.time + part.time, sum.count + part.count);
        sum.longest = sum.longest.max(part.longest);
    }

    fn len(&self) -> usize {
        self.long.len() + self.short.len()
    }

    fn into_sorted(self) -> Vec<(K, Part)> {
        let mut all = self.long;
        all.extend(self.short.into_iter().map(|((key, _), part)| (key, part)));
        all.sort_by_key(|(key, part)| (part.start, *key));
        all
    }

    /// One that reaches over most of its pixel is given just that, or neighbours would leave seams.
    fn into_even(mut self, pixel: Time, within: &Interval) -> impl Iterator<Item = (K, Part)> {
        for ((_, place), part) in &mut self.short {
            if part.end - part.start > pixel / 2 {
                part.start = (place * pixel).max(*within.start());
                part.end = ((place + 1) * pixel).min(*within.end()).max(part.start);
            }
        }
        self.into_sorted().into_iter()
    }

    fn coarsen(&mut self, pixel: Time) {
        for (key, part) in std::mem::take(self).into_sorted() {
            self.add(key, part, pixel);
        }
    }
}

#[derive(Default)]
pub struct TrackBuilder {
    /// The pixel: 0, or a power of two.
    pub least: Time,
    /// The first and the last time of its spans.
    times: Option<(Time, Time)>,
    pub spans: Vec<Span>,
    cells: Parts<(u32, u32)>,
    instants: Vec<Instant>,
    marks: Parts<u32>,
    paths: CallPaths,
    slices: Parts<u32>,
    /// Paths are many and are not drawn, so they have a pixel of their own.
    least_slice: Time,
}

impl TrackBuilder {
    /// With no budget it keeps all.
    pub fn of(
        trace: &Trace,
        track: TrackId,
        interval: Interval,
        budget: Option<usize>,
        progress: &dyn Fn(u64),
    ) -> Result<Self> {
        const TICK: u64 = 1 << 12;
        let (labels, length) = (trace.labels()?, interval.end().saturating_sub(*interval.start()));
        let region = |label: weftline_model::LabelId| labels[label.index()].region;
        let (mut builder, mut open) = (Self::default(), Vec::new());
        let (mut since, mut calls, mut events) = (0, 0, 0);
        trace.replay_track(track, interval, |moment| {
            let path = |open: &[Open]| open.last().map_or(0, |span| span.path);
            let (span, now) = match moment {
                Moment::Enter(span, _) => (Some(span), span.start),
                Moment::Leave(span, _) => (Some(span), span.end),
                Moment::Instant(instant) => (None, instant.time),
            };
            if span.is_some() {
                if path(&open) > 0 && (now > since || calls > 0) {
                    let slice = Part::whole(since, now, calls);
                    builder.slices.add(path(&open), slice, builder.least_slice);
                }
                (since, calls) = (now, 0);
                builder.times.get_or_insert((now, now)).1 = now;
            }
            match moment {
                Moment::Enter(span, _) => {
                    let own = builder.paths.child(path(&open), region(span.label));
                    open.push(Open { lane: span.lane, region: region(span.label), path: own });
                    calls = u64::from(!span.resumed);
                }
                Moment::Leave(span, _) => {
                    let index = open.iter().rposition(|it| it.lane == span.lane).unwrap_or(0);
                    open.remove(index);
                    for later in index..open.len().min(MAX_LANES as usize) {
                        open[later].path =
                            builder.paths.child(path(&open[..later]), open[later].region);
                    }
                    builder.add(span, region(span.label).0);
                }
                Moment::Instant(instant) if builder.least == 0 => {
                    builder.instants.push(instant.clone())
                }
                Moment::Instant(it) => {
                    builder.marks.add(it.label.0, Part::whole(now, now, 1), builder.least)
                }
            }
            while budget.is_some_and(|it| builder.slices.len() > it / 4)
                && builder.least_slice <= length
            {
                builder.least_slice = builder.least_slice.saturating_mul(2).max(1);
                builder.slices.coarsen(builder.least_slice);
            }
            while budget.is_some_and(|budget| builder.len() > budget) && builder.least <= length {
                builder.coarsen(|span| region(span.label).0);
            }
            events += 1;
            if events % TICK == 0 {
                progress(TICK);
            }
            Ok(())
        })?;
        Ok(builder)
    }

    #[inline]
    fn add(&mut self, span: &Span, region: u32) {
        if span.end - span.start >= self.least {
            self.spans.push(span.clone());
        } else if span.lane < MAX_LANES {
            self.cells.add((span.lane, region), Part::whole(span.start, span.end, 1), self.least);
        }
    }

    fn len(&self) -> usize {
        self.spans.len() + self.instants.len() + self.cells.len() + self.marks.len()
    }

    fn coarsen(&mut self, region: impl Fn(&Span) -> u32) {
        self.least = self.least.saturating_mul(2).max(1);
        self.cells.coarsen(self.least);
        self.marks.coarsen(self.least);
        std::mem::take(&mut self.spans).iter().for_each(|span| self.add(span, region(span)));
        for Instant { label, time, .. } in std::mem::take(&mut self.instants) {
            self.marks.add(label.0, Part::whole(time, time, 1), self.least);
        }
    }

    pub fn finish(self, subject: &Subject, tables: &mut Tables) -> Result<KeptTrack> {
        let span = |span: &Span| {
            let more = KeptSpan {
                finished: span.finished,
                task: span.task.map(|id| id.0.to_string()),
                arguments: arguments_of(subject, &span.arguments)?,
                // A deeper span is not drawn, and relating it would read all that lies inside it.
                related: if span.lane < MAX_LANES { tables.relate(subject, span)? } else { None },
            };
            let is_plain = more.finished
                && more.task.is_none()
                && more.arguments.is_empty()
                && more.related.is_none();
            let more = (!is_plain).then_some(more);
            Ok((span.lane, span.label.0, span.start, span.end - span.start, more))
        };
        let noted = self.instants.iter().enumerate().filter(|(_, it)| !it.arguments.is_empty());
        let notes = noted.map(|(place, it)| Ok((place, arguments_of(subject, &it.arguments)?)));
        let marks =
            self.marks.into_sorted().into_iter().map(|(label, it)| (label, it.start, it.count));
        let (first, last) = self.times.unwrap_or_default();
        let within = first..=last;
        let instants = self.instants.iter().map(|it| (it.label.0, it.time, 1)).chain(marks);
        let cells = self.cells.into_even(self.least, &within).map(|((lane, region), it)| {
            (lane, region, it.start, it.end - it.start, it.time, it.longest)
        });
        let slices = self.slices.into_even(self.least_slice, &within);
        let slices =
            slices.map(|(path, it)| (path, it.start, it.end - it.start, it.time, it.count));
        Ok(KeptTrack {
            spans: self.spans.iter().map(span).collect::<Result<_>>()?,
            cells: cells.collect(),
            instants: instants.collect(),
            notes: notes.collect::<Result<_>>()?,
            paths: self.paths.nodes.iter().map(|node| (node.parent, node.region.0)).collect(),
            slices: slices.collect(),
        })
    }
}
