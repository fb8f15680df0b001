//! Joins the steps of flows, which share an id that may be used again, into links.

use std::path::Path;

use weftline_model::{Link, Point};
use weftline_store::sort::{Put, Sorter};
use weftline_store::{Result, TraceWriter};

use crate::{Placement, link_coding};

/// An id's steps are linked up to this many at a time.
const MAX_HELD: usize = 1 << 12;
/// This many ids in a row share a group of the sorter, since a group costs more than a record.
const NEIGHBOURS: u64 = 32;
/// The first words of the sorter's groups.
const WHOLE: u64 = 0;
const STEPS: u64 = 1;

/// What the steps of one flow share.
pub type FlowId = [u64; 2];

/// A step's part in its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowStep {
    /// It begins one.
    Start,
    /// It continues the latest open one, or else begins one.
    Through,
    /// It ends one.
    End,
}

pub(crate) struct Flows(Sorter);

/// What is not yet linked of one id. Each step is a link that has only `from`.
#[derive(Default)]
struct Steps {
    held: Vec<(FlowStep, Link)>,
    /// How many of those there are of each kind.
    counts: [usize; 3],
    /// The open flows. Each is its latest step, and whether a link leads there.
    open: Vec<(Link, bool)>,
}

fn join(from: Link, to: Link, ambiguous: bool) -> Link {
    Link {
        to: to.from,
        bytes: from.bytes.max(to.bytes),
        tag: from.tag.or(to.tag),
        region: from.region.or(to.region),
        posted: to.posted,
        ambiguous: ambiguous || from.ambiguous,
        ..from
    }
}

impl Steps {
    fn push(
        &mut self,
        step: FlowStep,
        link: Link,
        add: &mut impl FnMut(Link) -> Result<()>,
    ) -> Result<()> {
        self.held.push((step, link));
        self.counts[step as usize] += 1;
        let is_full = self.held.len() >= if self.is_balanced() { MAX_HELD / 2 } else { MAX_HELD };
        if is_full { self.link(MAX_HELD, add) } else { Ok(()) }
    }

    fn is_balanced(&self) -> bool {
        matches!(self.counts, [starts, 0, ends] if starts == ends) && self.open.is_empty()
    }

    /// Whether a first step that is an end belongs to a flow from before the trace. If it did
    /// not, all ends would come before their starts; the pairing with the shorter links wins.
    fn begins_midway(&self) -> bool {
        let [(FlowStep::End, _), _, _, ..] = self.held[..] else { return false };
        let times =
            |wanted| self.held.iter().filter(move |it| it.0 == wanted).map(|it| it.1.interval().0);
        let mean = |skipped: usize| {
            let pairs = times(FlowStep::Start).zip(times(FlowStep::End).skip(skipped));
            pairs.map(|(start, end)| start.abs_diff(end) as f64).sum::<f64>()
                / (self.counts[0] - skipped) as f64
        };
        mean(1) <= mean(0)
    }

    /// Links what is held. More than `may_stay` open flows are given up.
    fn link(&mut self, may_stay: usize, add: &mut impl FnMut(Link) -> Result<()>) -> Result<()> {
        if self.is_balanced() && !self.begins_midway() {
            // Taking them in order is right even where clocks put an end before its start.
            let of = |wanted| self.held.iter().filter(move |it| it.0 == wanted).map(|it| &it.1);
            let (mut pairs, mut raced) =
                (of(FlowStep::Start).zip(of(FlowStep::End)).peekable(), false);
            while let Some((from, to)) = pairs.next() {
                let races = pairs.peek().is_some_and(|next| next.0.interval() < to.interval());
                add(join(*from, *to, races | std::mem::replace(&mut raced, races)))?;
            }
            self.held.clear();
        }
        for (step, link) in self.held.drain(..) {
            let from = if step == FlowStep::Start { None } else { self.open.pop() };
            match (from, step) {
                (Some((from, _)), _) => add(join(from, link, !self.open.is_empty()))?,
                (None, FlowStep::End) => add(Link { from: None, to: link.from, ..link })?,
                (None, _) => {}
            }
            self.open.extend((step != FlowStep::End).then_some((link, from.is_some())));
        }
        self.counts = [0; 3];
        let given_up = self.open.drain(..self.open.len().saturating_sub(may_stay));
        given_up.filter(|&(_, reached)| !reached).try_for_each(|(link, _)| add(link))
    }
}

impl Flows {
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::with_limit(folder, 4 << 20))
    }

    pub fn whole(&mut self, link: &Link) -> Result<()> {
        let time = link.interval().0;
        self.0.push([WHOLE, 0, 0], time, |out| link_coding::put(link, time, out))
    }

    pub fn step(&mut self, id: FlowId, step: FlowStep, point: Point, like: &Link) -> Result<()> {
        self.0.push([STEPS, id[0], id[1] / NEIGHBOURS], point.time, |out| {
            out.number((id[1] % NEIGHBOURS) << 2 | step as u64);
            link_coding::put(&Link { from: Some(point), to: None, ..*like }, point.time, out);
        })
    }

    pub fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let mut sorted = self.0.finish()?;
        let add = &mut |link: Link| writer.add_link(&placement.link(link));
        let mut ids: [Steps; NEIGHBOURS as usize] = Default::default();
        while let Some([kind, ..]) = sorted.next_group() {
            let mut used = 0u64;
            while let Some(()) = sorted.next(|time, mut input| {
                if kind == WHOLE {
                    return add(link_coding::take(&mut input, time)?);
                }
                let head = input.number()? as usize;
                let step = [FlowStep::Start, FlowStep::Through, FlowStep::End][head & 3];
                used |= 1 << (head >> 2);
                ids[head >> 2].push(step, link_coding::take(&mut input, time)?, add)
            })? {}
            while used != 0 {
                ids[used.trailing_zeros() as usize].link(0, add)?;
                used &= used - 1;
            }
        }
        Ok(())
    }
}
