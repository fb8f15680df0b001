//! Finds and adds up matched messages.

use std::ops::ControlFlow;

use weftline_model::{CommunicatorId, Link, LinkKind, ProcessId};

use super::message_index::{Class, Coded, Measure};
use super::{Traffic, Weighted};
use crate::file::block::{self, Kind};
use crate::file::bytes::Input;
use crate::file::tree::{self, Child, Next};
use crate::{ALL_TIME, Event, Interval, LogHistogram, Result, Seeker, Stretch, Trace};

/// Which messages count. Sizes are quickest to choose at powers of two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageFilter {
    /// Only this communicator's.
    pub communicator: Option<CommunicatorId>,
    /// Only those with this tag.
    pub tag: Option<u64>,
    /// Their bytes.
    pub sizes: Interval,
}

impl MessageFilter {
    /// Lets every message pass.
    pub const ALL: Self = Self { communicator: None, tag: None, sizes: ALL_TIME };

    /// Whether a link is a matched message that passes.
    #[inline]
    pub fn passes(&self, link: &Link) -> bool {
        link.kind == LinkKind::Message
            && link.from.and(link.to).is_some()
            && self.communicator.is_none_or(|id| link.communicator == Some(id))
            && self.tag.is_none_or(|tag| link.tag == Some(tag))
            && self.sizes.contains(&link.bytes)
    }

    /// `None` if some of a class pass and others may not.
    fn passes_class(&self, class: &Class) -> Option<bool> {
        let (least, most) = class.sizes().into_inner();
        if *self == Self::ALL {
            Some(true)
        } else if self.communicator.is_some_and(|id| class.communicator != Some(id.0.into()))
            || self.tag.is_some_and(|tag| class.tag != Some(tag))
            || most < *self.sizes.start()
            || least > *self.sizes.end()
        {
            Some(false)
        } else {
            (self.sizes.contains(&least) && self.sizes.contains(&most)).then_some(true)
        }
    }
}

/// Which messages are sought.
#[derive(Clone, Debug)]
pub struct MessageQuery {
    /// Those that count at all.
    pub filter: MessageFilter,
    /// When their earlier end is.
    pub starts: Interval,
    /// What their value is.
    pub measure: Measure,
    /// The values that are wanted.
    pub values: Interval,
    /// Their sender and receiver.
    pub pair: Option<(ProcessId, ProcessId)>,
}

impl Trace {
    /// Visits the classes beneath a child that pass a filter, if its index tells them all.
    fn each_class(
        &self,
        Child { mut digest, .. }: Child,
        filter: &MessageFilter,
        visit: impl FnMut(Coded) -> Result<()>,
    ) -> Result<bool> {
        let offsets = if digest.0.is_empty() { [None; 2] } else { digest.optionals()? };
        let Some(offset) = offsets[usize::from(*filter != MessageFilter::ALL)] else {
            return Ok(false);
        };
        let node_index = block::read(self.bytes(), offset, Kind::MessageIndex)?;
        let (mut input, mut classes) = (Input(&node_index), Vec::new());
        while !input.0.is_empty() {
            let coded = Coded::decode(&mut input)?;
            let Some(passes) = filter.passes_class(&coded.class) else { return Ok(false) };
            classes.extend(passes.then_some(coded));
        }
        classes.into_iter().try_for_each(visit).map(|()| true)
    }

    /// Visits a child's messages, if it is a leaf, each with its sender and receiver.
    fn open_messages(
        &self,
        child: &Child,
        (filter, starts): (&MessageFilter, &Interval),
        mut visit: impl FnMut(&Link, (ProcessId, ProcessId)),
    ) -> Result<Next> {
        let (Some(offset), tracks) = (child.leaf, self.tracks()?) else {
            return Ok(Next::Children);
        };
        self.read_leaf(offset, starts, &mut |Weighted(link, _)| {
            if let Some((from, to)) = link.from.zip(link.to)
                && filter.passes(&link)
                && starts.contains(&from.time.min(to.time))
            {
                visit(
                    &link,
                    (tracks[from.track.index()].process, tracks[to.track.index()].process),
                );
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Visits, in parts, what each process sent to each other in messages that start in `starts`.
    pub fn scan_traffic(
        &self,
        filter: &MessageFilter,
        starts: &Interval,
        mut visit: impl FnMut((ProcessId, ProcessId), Traffic),
    ) -> Result<()> {
        let processes = self.rows().processes;
        tree::walk(self.bytes(), self.link_tier(0), &mut |child| {
            if !child.overlaps(starts)
                || child.lies_in(starts)
                    && self.each_class(child, filter, |it| it.each_pair(processes, &mut visit))?
            {
                return Ok(Next::Sibling);
            }
            self.open_messages(&child, (filter, starts), |link, pair| {
                visit(pair, Traffic { count: 1, bytes: link.bytes });
            })
        })
    }

    /// Shows a seeker the messages that match.
    pub fn search_messages(&self, query: &MessageQuery, seeker: &mut impl Seeker) -> Result<()> {
        let MessageQuery { filter, starts, measure, values, pair } = query;
        // An index has values and pairs, but not the values of each pair.
        let only_pair = *values == ALL_TIME && *measure != Measure::Bandwidth;
        tree::walk_from(self.bytes(), self.link_tier(0), seeker.is_backwards(), &mut |child| {
            if !child.overlaps(starts) || !seeker.wants(child.first, child.last) {
                return Ok(Next::Sibling);
            }
            let (mut histogram, mut of_pair) = (LogHistogram::default(), 0u64);
            let is_known = self.each_class(child, filter, |class| {
                if pair.is_some() {
                    class.each_pair(self.rows().processes, |other, traffic| {
                        of_pair =
                            of_pair.saturating_add(u64::from(*pair == Some(other)) * traffic.count);
                    })?;
                }
                histogram.add_coded(class.histograms[*measure as usize])
            })?;
            let is_exact = is_known && histogram.keep(values);
            let count = match pair {
                Some(_) => (is_known && (only_pair || of_pair == 0)).then_some(of_pair),
                None => is_exact.then(|| histogram.count()),
            };
            let cost = child.leaf.map_or(0, |_| child.count);
            let mut stretch =
                Stretch { first: child.first, last: child.last, cost, ..Stretch::default() };
            if child.lies_in(starts) {
                stretch.has_any = count.or(pair.is_none().then(|| histogram.count())) > Some(0);
                stretch.count = count;
                stretch.values = (is_exact && pair.is_none()).then_some(&histogram);
            }
            if count == Some(0) || seeker.takes(&stretch) {
                return Ok(Next::Sibling);
            }
            self.open_messages(&child, (filter, starts), |link, ends| {
                if let Some(value) = measure.of(link.bytes, link.latency())
                    && values.contains(&value)
                    && pair.is_none_or(|pair| pair == ends)
                {
                    seeker.found(link.interval().0, value, || Event::Message(*link));
                }
            })
        })
    }
}
