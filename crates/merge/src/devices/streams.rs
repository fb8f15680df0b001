//! Writes each stream's timeline, and beside it the program's ranges that launched its work.

use weftline_model::{Argument, Category, Region, Role, Time, Track, TrackId, Value};
use weftline_spool::record::Ticks;
use weftline_store::sort::{Input, Put, Sorter};
use weftline_store::{Result, Tag, TraceWriter, TrackWriter};

use crate::catalogue::{Catalogue, Recorded};
use crate::thread::Report;

/// Whether a region is one that the program marks on the host.
pub fn is_range(region: &Region) -> bool {
    region.category == Category::User && region.role == Role::Compute && region.class != "kernel"
}

/// One span of such a region.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub label: u32,
    pub began: Ticks,
}

impl Range {
    pub fn put_all(ranges: &[Self], out: &mut Vec<u8>) {
        ranges.iter().for_each(|it| out.numbers([it.label.into(), it.began]));
    }

    pub fn take_all(input: &mut Input) -> Result<Vec<Self>> {
        let mut ranges = Vec::new();
        while !input.0.is_empty() {
            let [label, began] = input.numbers()?;
            ranges.push(Self { label: label as u32, began });
        }
        Ok(ranges)
    }
}

/// A kernel or a copy, as it is sorted by its start.
pub struct Work {
    label: u32,
    length: u64,
    bytes: u64,
    /// Those around its launch, the outermost first.
    ranges: Vec<Range>,
}

impl Work {
    pub fn put(label: u32, length: u64, bytes: u64, ranges: &[Range], out: &mut Vec<u8>) {
        out.numbers([label.into(), length, bytes]);
        Range::put_all(ranges, out);
    }

    fn take(mut input: Input) -> Result<Self> {
        let [label, length, bytes] = input.numbers()?;
        Ok(Self { label: label as u32, length, bytes, ranges: Range::take_all(&mut input)? })
    }
}

/// A track whose spans come in the order of their starts, and may overlap.
struct Row<'a> {
    track: Track,
    timeline: TrackWriter<'a>,
    /// When each open span ends.
    ends: Vec<Time>,
    first: Option<Time>,
    too_deep: u64,
}

impl<'a> Row<'a> {
    fn new(id: TrackId, writer: &'a TraceWriter) -> Self {
        let track = writer.definitions.tracks[id.index()].clone();
        Self { track, timeline: writer.track(id), ends: Vec::new(), first: None, too_deep: 0 }
    }

    fn pass(&mut self, time: Time) -> Result<()> {
        while let Some((at, &end)) =
            self.ends.iter().enumerate().rev().min_by_key(|it| it.1).filter(|it| *it.1 <= time)
        {
            self.timeline.leave(at, end)?;
            self.ends.remove(at);
        }
        Ok(())
    }

    fn add(&mut self, tag: Tag, start: Time, end: Time) -> Result<()> {
        self.pass(start)?;
        self.first.get_or_insert(start);
        match self.timeline.enter(tag, start)? {
            true => self.ends.push(end),
            false => self.too_deep += 2,
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Report> {
        self.pass(Time::MAX)?;
        let (start, end) = (self.first.unwrap_or(0), self.timeline.now());
        let (written, track) = (self.timeline.finish(end)?, Track { start, end, ..self.track });
        Ok(Report { written, track, too_deep: self.too_deep, ..Report::default() })
    }
}

/// A range lasts from the start of its first work on a stream to the end of its last.
struct Projection<'a> {
    row: Row<'a>,
    open: Vec<Range>,
    /// When the latest work ends.
    until: Time,
}

impl Projection<'_> {
    fn add(
        &mut self,
        ranges: Vec<Range>,
        [start, end]: [Time; 2],
        process: &Recorded,
    ) -> Result<()> {
        let common = self.open.iter().zip(&ranges).take_while(|(a, b)| a == b).count();
        self.row.ends[common..].fill(self.until.min(start));
        self.row.pass(start)?;
        for range in &ranges[common..] {
            self.row.add(process.tag(range.label), start, Time::MAX)?;
        }
        (self.open, self.until) = (ranges, self.until.max(end));
        Ok(())
    }

    fn finish(mut self) -> Result<Report> {
        self.row.ends.fill(self.until);
        self.row.finish()
    }
}

pub fn write(
    process: &Recorded,
    works: Sorter,
    catalogue: &Catalogue,
    writer: &TraceWriter,
) -> Result<Vec<Report>> {
    let (mut works, mut reports) = (works.finish()?, Vec::new());
    for (&number, tracks) in &process.device_streams {
        let mut row = Row::new(tracks.own, writer);
        let project = |id| Projection { row: Row::new(id, writer), open: Vec::new(), until: 0 };
        let mut projection = tracks.ranges.map(project);
        if works.peek_group() == Some([number.into(), 0, 0]) {
            works.next_group();
            works.take(u64::MAX, |start, input| {
                let Work { label, length, bytes, ranges } = Work::take(input)?;
                let (tag, end) = (process.tag(label), start + length);
                row.add(tag, start, end)?;
                if writer.definitions.regions()[tag.region.index()].role == Role::Copy {
                    row.timeline.argument(Argument {
                        key: catalogue.wait_keys.bytes,
                        value: Value::Uint(bytes),
                    });
                }
                projection.as_mut().map_or(Ok(()), |it| it.add(ranges, [start, end], process))
            })?;
        }
        reports.push(row.finish()?);
        reports.extend(projection.map(Projection::finish).transpose()?);
    }
    Ok(reports)
}
