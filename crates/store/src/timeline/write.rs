//! Writes one track as its events arrive.

use weftline_model::{Argument, KeyId, TaskId, Time, TrackId};

use super::accumulator::Accumulator;
use super::digest::TrackDigest;
use super::lanes::{Lanes, MAX_LANES};
use super::leaf::{Datum, LeafWriter, Open};
use super::open::OpenSpans;
use crate::file::block::{BlockFile, Kind};
use crate::file::tree::{Extent, Root, TreeWriter};
use crate::{Result, Tag};

/// A tile decodes up to one leaf for every two pixels, so leaves are small.
const LEAF_EVENTS: u64 = 1024;
/// But they grow with their digests, which would otherwise outweigh the events.
const EVENTS_PER_ENTRY: u64 = 32;
/// Up to this size.
const MAX_LEAF_BYTES: usize = 4 << 20;
/// A statistic decodes up to an index's worth of leaves at both ends of every track. With up to this
/// many tracks that may be 64 leaves, and with more it is 8.
const FEW_TRACKS: usize = 24;

/// Takes a track's events in the order of time. An earlier time counts as the latest so far.
pub struct TrackWriter<'a> {
    block_file: &'a BlockFile,
    track: TrackId,
    tree: TreeWriter<TrackDigest>,
    leaf: LeafWriter,
    accumulator: Accumulator,
    /// Of the leaf's spans, for the index.
    lengths: Vec<(u32, u64)>,
    /// Of the lowest nodes that get an index.
    index_height: usize,
    /// The leaf is not full before it has this many events.
    least_events: u64,
    lanes: Lanes,
    /// In the order that they began.
    open: OpenSpans<Pending>,
    /// Whether the last of them is the latest event, and not yet written. Most spans hold no other,
    /// and are cheaper to write whole.
    is_held: bool,
    now: Time,
    /// The arguments of the open spans, by lane.
    arguments: Vec<Vec<Argument>>,
    task: Option<TaskId>,
    written: Written,
}

#[derive(Clone, Copy)]
struct Pending {
    lane: u32,
    tag: Tag,
    start: Time,
    resumed: bool,
    task: Option<TaskId>,
}

/// A finished track, for [`TraceWriter::add_track`](crate::TraceWriter::add_track).
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Written {
    /// Which it is.
    pub track: TrackId,
    pub(crate) root: Root,
    pub(crate) lanes: u32,
    pub(crate) events: u64,
}

impl<'a> TrackWriter<'a> {
    /// In a trace with this many tracks.
    pub(crate) fn new(block_file: &'a BlockFile, track: TrackId, tracks: usize) -> Self {
        let mut writer = Self {
            block_file,
            track,
            tree: TreeWriter::default(),
            leaf: LeafWriter::default(),
            accumulator: Accumulator::default(),
            lengths: Vec::new(),
            index_height: usize::from(tracks <= FEW_TRACKS),
            least_events: LEAF_EVENTS,
            lanes: Lanes::default(),
            open: OpenSpans::keyed(|open| open.tag.label.0.into()),
            is_held: false,
            now: 0,
            arguments: Vec::new(),
            task: None,
            written: Written { track, ..Written::default() },
        };
        writer.begin_leaf(0);
        writer
    }

    /// The latest time so far.
    #[inline(always)]
    pub fn now(&self) -> Time {
        self.now
    }

    /// How many spans are open. They are indexed in the order that they began.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The tag of the latest open span.
    pub fn innermost(&self) -> Option<Tag> {
        self.open.last().map(|span| span.tag)
    }

    /// The index of the latest open span with this tag.
    #[inline(always)]
    pub fn find(&self, tag: Tag) -> Option<usize> {
        self.open.find(tag.label.0.into(), |open| open.tag.label == tag.label)
    }

    /// The same for the one that began before the `later` latest.
    pub fn find_earlier(&self, tag: Tag, later: usize) -> Option<usize> {
        let latest_first = (0..self.open.len()).rev().zip(self.open.iter().rev());
        latest_first
            .filter(|(_, open)| open.tag.label == tag.label)
            .nth(later)
            .map(|(index, _)| index)
    }

    /// Says which task the spans that begin from now on belong to.
    pub fn set_task(&mut self, task: Option<TaskId>) {
        self.task = task;
    }

    /// Says which task the open span at `index` belongs to.
    pub(super) fn assign(&mut self, index: usize, task: Option<TaskId>) {
        self.open[index].task = task;
    }

    /// Begins a span. False if [`MAX_LANES`] are open, and it is left out.
    #[inline(always)]
    pub fn enter(&mut self, tag: Tag, time: Time) -> Result<bool> {
        self.enter_piece(tag, time, false)
    }

    /// The same for a span that may be `resumed`: a later piece of one, which is no new call.
    #[inline(always)]
    pub fn enter_piece(&mut self, tag: Tag, time: Time, resumed: bool) -> Result<bool> {
        if self.open.len() >= MAX_LANES as usize {
            return Ok(false);
        }
        if self.is_held {
            self.write_enter();
            self.flush_if_full()?;
        }
        let (start, lane) = (self.advance(time), self.lanes.take());
        self.written.lanes = self.written.lanes.max(lane + 1);
        self.open.push(Pending { lane, tag, start, resumed, task: self.task });
        self.is_held = true;
        Ok(true)
    }

    /// An enter and its leave, where fewer than [`MAX_LANES`] are open.
    #[inline(always)]
    pub fn span(&mut self, tag: Tag, start: Time, end: Time) -> Result<()> {
        if self.task.is_some() {
            return self.span_in_task(tag, start, end);
        }
        if self.is_held {
            self.write_enter();
        }
        let (start, end, lane) = (self.advance(start), self.advance(end), self.lanes.lowest());
        self.written.lanes = self.written.lanes.max(lane + 1);
        self.leaf.whole(tag.label, start, end);
        self.lengths.push((self.accumulator.whole(lane, tag, start, end), end - start));
        self.flush_if_full()
    }

    #[inline(never)]
    fn span_in_task(&mut self, tag: Tag, start: Time, end: Time) -> Result<()> {
        self.enter(tag, start)?;
        self.leave(self.depth() - 1, end)
    }

    #[inline(always)]
    fn advance(&mut self, time: Time) -> Time {
        self.now = self.now.max(time);
        self.now
    }

    #[inline(always)]
    fn write_enter(&mut self) {
        self.is_held = false;
        if let Some(&Pending { lane, tag, start, resumed, .. }) = self.open.last() {
            self.leaf.enter(tag.label, start, resumed);
            self.accumulator.enter(lane, tag, start, !resumed);
        }
    }

    /// Writes the enter that is held, if any, since something other than its leave follows.
    #[inline(always)]
    fn release(&mut self) {
        #[inline(never)]
        fn write(writer: &mut TrackWriter) {
            writer.write_enter();
        }
        if self.is_held {
            write(self);
        }
    }

    /// Ends the open span at `index`, which is below [`TrackWriter::depth`].
    #[inline(always)]
    pub fn leave(&mut self, index: usize, time: Time) -> Result<()> {
        self.end(index, time, true)
    }

    /// Ends all open spans as unfinished.
    pub fn abandon(&mut self, time: Time) -> Result<()> {
        (0..self.open.len()).rev().try_for_each(|index| self.end(index, time, false))
    }

    /// Ends the open span at `index`, which may not be `finished`.
    #[inline(always)]
    pub fn end(&mut self, index: usize, time: Time, finished: bool) -> Result<()> {
        let (end, Pending { lane, tag, start, resumed, task }) =
            (self.advance(time), self.open[index]);
        if let Some(arguments) = self.arguments.get_mut(lane as usize).filter(|it| !it.is_empty()) {
            let arguments = std::mem::take(arguments);
            self.write_arguments(&arguments);
        }
        let later = self.open.len() - index - 1;
        let place = if self.is_held && later == 0 && finished && !resumed && task.is_none() {
            self.is_held = false;
            self.leaf.whole(tag.label, start, end);
            self.accumulator.whole(lane, tag, start, end)
        } else {
            self.release();
            task.into_iter().for_each(|task| self.leaf.task(task));
            self.leaf.leave(later, finished, end);
            self.accumulator.leave(index, end, Some(end - start))
        };
        self.open.discard(index);
        self.lengths.push((place, end - start));
        self.lanes.free(lane);
        self.flush_if_full()
    }

    /// What has been attached to the latest open span.
    pub fn arguments(&self) -> &[Argument] {
        let arguments = self.open.last().and_then(|open| self.arguments.get(open.lane as usize));
        arguments.map_or(&[], Vec::as_slice)
    }

    /// Attaches a value to the latest open span, in place of an earlier one with its key. False
    /// if none is open.
    pub fn argument(&mut self, argument: Argument) -> bool {
        let Some(lane) = self.open.last().map(|open| open.lane as usize) else { return false };
        self.arguments.resize_with(self.arguments.len().max(lane + 1), Vec::new);
        set_argument(&mut self.arguments[lane], argument);
        true
    }

    /// Attaches a value to the span that ends, or the instant that is marked, in the very next
    /// call. It copies nothing, and the caller sees to it that no key comes twice.
    #[inline]
    pub fn attach(&mut self, key: KeyId, value: Datum) {
        self.release();
        self.leaf.argument(key, value);
    }

    /// Marks a moment.
    pub fn instant(&mut self, tag: Tag, time: Time, arguments: &[Argument]) -> Result<()> {
        self.release();
        self.write_arguments(arguments);
        let time = self.advance(time);
        self.leaf.instant(tag.label, time);
        self.accumulator.instant(tag);
        self.flush_if_full()
    }

    /// Ends the track, and the spans that are still open at `time`.
    pub fn finish(mut self, time: Time) -> Result<Written> {
        self.abandon(time)?;
        if self.leaf.size() > 0 {
            self.flush()?;
        }
        self.end_index();
        Ok(Written { root: self.tree.finish(self.block_file)?, ..self.written })
    }

    fn write_arguments(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            self.attach(argument.key, (&argument.value).into());
        }
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result<()> {
        let may_be = self.leaf.events >= self.least_events || self.leaf.size() >= MAX_LEAF_BYTES;
        if may_be { self.flush_if_long() } else { Ok(()) }
    }

    #[cold]
    fn flush_if_long(&mut self) -> Result<()> {
        self.least_events = self.accumulator.len() as u64 * EVENTS_PER_ENTRY;
        if self.leaf.events < self.least_events && self.leaf.size() < MAX_LEAF_BYTES {
            return Ok(());
        }
        self.least_events = LEAF_EVENTS;
        self.flush()
    }

    #[cold]
    fn flush(&mut self) -> Result<()> {
        let (first, last, count) = (self.leaf.start, self.leaf.now, self.leaf.events);
        self.accumulator.node_index.add_lengths(self.lengths.drain(..));
        let digest = TrackDigest { entries: self.accumulator.end(last), ..TrackDigest::default() };
        let extent = Extent { first, last, count, digest };
        self.tree.leaf(self.block_file, Kind::Timeline, self.leaf.finish(), extent)?;
        if self.tree.is_node_full(self.index_height) {
            self.end_index();
        }
        self.written.events += count;
        self.begin_leaf(last);
        Ok(())
    }

    fn end_index(&mut self) {
        let mut node_index = Box::new(std::mem::take(&mut self.accumulator).node_index);
        node_index.height = self.index_height;
        self.tree
            .add_to_node(TrackDigest { node_index: Some(node_index), ..TrackDigest::default() });
    }

    fn begin_leaf(&mut self, time: Time) {
        let open = self.open.iter();
        self.accumulator.begin(time, open.clone().map(|span| (span.lane, span.tag)));
        let open = open.map(|span| Open {
            lane: span.lane,
            label: span.tag.label,
            start: span.start,
            resumed: span.resumed,
        });
        self.leaf.begin(self.track, time, open);
    }
}

/// Adds an argument, in place of an earlier one with its key.
pub fn set_argument(arguments: &mut Vec<Argument>, argument: Argument) {
    match arguments.iter_mut().find(|other| other.key == argument.key) {
        Some(other) => *other = argument,
        None => arguments.push(argument),
    }
}
