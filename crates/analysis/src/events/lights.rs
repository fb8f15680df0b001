//! Where on a screen the events lie.

use weftline_model::{Link, RegionId, Time, TrackId};
use weftline_store::{
    Activity, Event, Grid, Interval, LogHistogram, MessageQuery, Result, Seeker, SpanQuery,
    Stretch, Trace,
};

/// A stretch of up to this many columns that holds a match is lit whole.
const BLUR: u64 = 3;

/// The matching spans of one track.
#[derive(Clone, Debug, Default)]
pub struct LitTrack {
    /// Those of about two columns or more: lane, region, start and end.
    pub spans: Vec<(u32, RegionId, Time, Time)>,
    /// For each column, whether a shorter one ends in it or near it.
    pub columns: Vec<bool>,
}

struct Lighter {
    grid: Grid,
    takes_long: bool,
    lit: LitTrack,
}

impl Lighter {
    fn columns(&mut self, first: Time, last: Time) -> &mut [bool] {
        &mut self.lit.columns[self.grid.column(first)..=self.grid.column(last)]
    }
}

impl Seeker for Lighter {
    fn wants(&mut self, first: Time, last: Time) -> bool {
        self.takes_long || self.columns(first, last).contains(&false)
    }

    fn takes(&mut self, &Stretch { first, last, has_any, .. }: &Stretch) -> bool {
        let takes = !self.takes_long && has_any && (last - first) / BLUR <= self.grid.width;
        if takes {
            self.columns(first, last).fill(true);
        }
        takes
    }

    #[inline]
    fn found(&mut self, time: Time, _: u64, event: impl FnOnce() -> Event) {
        match event() {
            Event::Span { lane: Some(lane), region, start, end, .. } if self.takes_long => {
                self.lit.spans.push((lane, region, start, end));
            }
            _ => self.lit.columns[self.grid.column(time)] = true,
        }
    }
}

fn common(a: &Interval, b: Interval) -> Interval {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

impl LitTrack {
    /// Finds those that touch a grid.
    pub fn of(trace: &Trace, track: TrackId, query: &SpanQuery, grid: Grid) -> Result<Self> {
        let long =
            LogHistogram::floor(LogHistogram::bucket_of(grid.width.saturating_mul(2))) as u64;
        let lit = Self { spans: Vec::new(), columns: vec![false; grid.columns] };
        let mut lighter = Lighter { grid, takes_long: false, lit };
        for (takes_long, lengths) in [(false, 0..=long - 1), (true, long..=u64::MAX)] {
            let (ends, lengths) =
                (common(&query.ends, grid.start..=grid.end()), common(&query.lengths, lengths));
            lighter.takes_long = takes_long;
            if !ends.is_empty() && !lengths.is_empty() {
                let query = SpanQuery { ends, lengths, ..query.clone() };
                trace.search_spans(track, &query, &mut lighter)?;
            }
        }
        let labels = trace.labels()?;
        trace.scan_track(track, grid.end()..=grid.end(), |activity| {
            if let Activity::Span(span) = activity
                && let region = labels[span.label.index()].region
                && span.end > grid.end()
                && query.regions[region.index()]
                && query.ends.contains(&span.end)
                && query.lengths.contains(&(span.end - span.start))
            {
                lighter.lit.spans.push((span.lane, region, span.start, span.end));
            }
            Ok(())
        })?;
        Ok(lighter.lit)
    }
}

/// The matching messages that touch an interval.
#[derive(Clone, Debug, Default)]
pub struct LitMessages {
    /// In no useful order.
    pub links: Vec<Link>,
    /// Whether there are more, and these are a few from each slice of time.
    pub are_thinned: bool,
}

struct Sampler {
    grid: Grid,
    /// How many more each column takes.
    room: Vec<usize>,
    links: Vec<Link>,
}

impl Seeker for Sampler {
    fn wants(&mut self, first: Time, last: Time) -> bool {
        let room = &self.room[self.grid.column(first)..=self.grid.column(last)];
        last >= self.grid.start && room.iter().any(|room| *room > 0)
    }

    fn found(&mut self, time: Time, _: u64, event: impl FnOnce() -> Event) {
        if let room @ 1.. = &mut self.room[self.grid.column(time)]
            && let Event::Message(link) = event()
            && link.interval().1 >= self.grid.start
        {
            *room -= 1;
            self.links.push(link);
        }
    }
}

impl LitMessages {
    /// Finds up to about `budget` of them.
    pub fn of(trace: &Trace, query: &MessageQuery, view: &Interval, budget: usize) -> Result<Self> {
        let query =
            MessageQuery { starts: common(&query.starts, 0..=*view.end()), ..query.clone() };
        let sample = |columns, room| {
            let grid = Grid::over(view, columns);
            let mut sampler = Sampler { grid, room: vec![room; grid.columns], links: Vec::new() };
            trace.search_messages(&query, &mut sampler).map(|()| sampler.links)
        };
        let links = sample(1, budget + 1)?;
        let are_thinned = links.len() > budget;
        Ok(Self { links: if are_thinned { sample(budget / 4, 2)? } else { links }, are_thinned })
    }
}
