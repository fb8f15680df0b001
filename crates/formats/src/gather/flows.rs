//! Joins the steps of flows, which share an id that may be used again, into links.

use std::path::Path;

use weftline_model::{Link, Point};
use weftline_store::sort::Sorter;
use weftline_store::{Result, TraceWriter};

use super::{Placement, link_coding};

/// An id with more steps than this is matched as they come, and not as a whole.
const MAX_HELD: usize = 1 << 16;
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

pub struct Flows(Sorter);

/// The open flows of one id. Each is its latest step, and whether a link leads there.
#[derive(Default)]
struct Open(Vec<(Link, bool)>);

/// Each step is a link that has only `from`.
fn join(from: Link, to: Link, ambiguous: bool) -> Link {
    Link {
        to: to.from,
        bytes: from.bytes.max(to.bytes),
        tag: from.tag.or(to.tag),
        region: from.region.or(to.region),
        ambiguous: ambiguous || from.ambiguous,
        ..from
    }
}

impl Open {
    fn step(&mut self, step: FlowStep, link: Link) -> Option<Link> {
        let from = if step == FlowStep::Start { None } else { self.0.pop() };
        let joined = from.map(|(from, _)| join(from, link, !self.0.is_empty()));
        if step == FlowStep::End {
            return joined.or(Some(Link { from: None, to: link.from, ..link }));
        }
        self.0.push((link, joined.is_some()));
        joined
    }

    fn loose(&mut self) -> impl Iterator<Item = Link> {
        self.0.drain(..).filter(|&(_, reached)| !reached).map(|(link, _)| link)
    }
}

impl Flows {
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::new(folder))
    }

    pub fn whole(&mut self, link: &Link) -> Result<()> {
        let time = link.interval().0;
        self.0.push([WHOLE, 0, 0], time, |out| link_coding::put(link, time, out))
    }

    pub fn step(&mut self, id: FlowId, step: FlowStep, point: Point, like: &Link) -> Result<()> {
        self.0.push([STEPS, id[0], id[1]], point.time, |out| {
            out.push(step as u8);
            link_coding::put(&Link { from: Some(point), to: None, ..*like }, point.time, out);
        })
    }

    pub fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let mut sorted = self.0.finish()?;
        let mut add = |link: Link| writer.add_link(&placement.link(link));
        let (mut held, mut open) = (Vec::new(), Open::default());
        while let Some([kind, ..]) = sorted.next_group() {
            if kind == WHOLE {
                while sorted.next(|time, mut it| add(link_coding::take(&mut it, time)?))?.is_some()
                {
                }
                continue;
            }
            let mut is_all = true;
            while let Some(step) = sorted.next(|time, mut input| {
                let step =
                    [FlowStep::Start, FlowStep::Through, FlowStep::End][input.number()? as usize];
                Ok((step, link_coding::take(&mut input, time)?))
            })? {
                held.push(step);
                if held.len() == MAX_HELD {
                    is_all = false;
                    held.drain(..)
                        .filter_map(|(step, it)| open.step(step, it))
                        .try_for_each(&mut add)?;
                    if open.0.len() > MAX_HELD {
                        open.loose().try_for_each(&mut add)?;
                    }
                }
            }
            let of = |wanted| held.iter().filter(move |(step, _)| *step == wanted).map(|it| it.1);
            let half = |step| 2 * of(step).count() == held.len();
            if is_all && half(FlowStep::Start) && half(FlowStep::End) {
                // Taking them in order is right even where clocks put an end before its start.
                let mut pairs = of(FlowStep::Start).zip(of(FlowStep::End)).peekable();
                let mut raced = false;
                while let Some((from, to)) = pairs.next() {
                    let races = pairs.peek().is_some_and(|next| next.0.interval() < to.interval());
                    add(join(from, to, races | std::mem::replace(&mut raced, races)))?;
                }
            } else {
                held.iter().filter_map(|&(step, it)| open.step(step, it)).try_for_each(&mut add)?;
                open.loose().try_for_each(&mut add)?;
            }
            held.clear();
        }
        Ok(())
    }
}
