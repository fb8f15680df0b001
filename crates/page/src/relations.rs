//! The links and syncs that the page keeps, each once, and which of them a span has.

use std::cmp::Reverse;
use std::ops::ControlFlow::{Break, Continue};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use weftline_analysis::Selection;
use weftline_model::{self as model, RegionId, Span, Time, TrackId};
use weftline_query::links::{Arrow, Link};
use weftline_query::relations::{Finder, Relations, blocks};
use weftline_query::syncs::Sync;
use weftline_query::wait::Wait;
use weftline_query::{Result, Subject};
use weftline_store::{Found, Result as StoreResult};

/// In a coarse page, only this many of the longest calls have their relations.
const MAX_RELATED: usize = 1000;

replies! {
    pub struct Related {
        /// Places among the arrows.
        links: Vec<usize>,
        more_links: bool,
        syncs: Vec<usize>,
        more_syncs: bool,
        idle: Option<Time>,
        wait: Option<Wait>,
    }
}

/// Things, and where and when each of their ends is, in that order.
struct Index<T> {
    items: Vec<T>,
    ends: Vec<End>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct End {
    at: (TrackId, Time),
    /// The place of its item.
    item: usize,
}

impl<T: Clone> Index<T> {
    fn new<E: Iterator<Item = (TrackId, Time)>>(items: Vec<T>, ends: impl Fn(&T) -> E) -> Self {
        let each = items.iter().enumerate();
        let mut ends: Vec<_> =
            each.flat_map(|(item, it)| ends(it).map(move |at| End { at, item })).collect();
        ends.sort_unstable();
        Self { items, ends }
    }

    fn within(&self, span: &Span, limit: usize) -> Found<T> {
        let first = self.ends.partition_point(|end| end.at < (span.track, span.start));
        let ends = self.ends[first..].iter().take_while(|end| end.at <= (span.track, span.end));
        let places =
            ends.take(2 * limit + 1).map(|end| end.item).sorted_unstable().dedup().collect_vec();
        let items = places.iter().take(limit).map(|&place| self.items[place].clone());
        Found { items: items.collect(), more: places.len() > limit }
    }
}

struct InMemory {
    links: Index<model::Link>,
    syncs: Index<model::Sync>,
}

impl Finder for InMemory {
    fn links(&self, span: &Span, limit: usize) -> StoreResult<Found<model::Link>> {
        Ok(self.links.within(span, limit))
    }

    fn syncs(&self, span: &Span, limit: usize) -> StoreResult<Found<model::Sync>> {
        Ok(self.syncs.within(span, limit))
    }
}

#[derive(Default)]
pub struct Tables {
    pub arrows: Vec<Arrow>,
    pub communicators: Vec<Option<u32>>,
    pub syncs: Vec<(Sync, Option<u32>)>,
    link_places: FxHashMap<model::Link, usize>,
    sync_places: FxHashMap<(RegionId, TrackId, Time, Time), usize>,
    /// All of them, unless the page is coarse.
    all: Option<InMemory>,
    /// The spans that have their relations if it is: their tracks, lanes and starts.
    chosen: FxHashSet<(TrackId, u32, Time)>,
}

impl Tables {
    pub fn of(
        subject: &Subject,
        selection: &Selection,
        (start, end): (Time, Time),
        spans: &[&Span],
        budget: Option<usize>,
    ) -> Result<Self> {
        let (trace, mut tables) = (&subject.trace, Self::default());
        let (mut links, mut syncs) = (Vec::new(), Vec::new());
        if let Some(budget) = budget {
            links = trace.link_preview(start, end, budget / 8)?;
            let mut members = 0;
            trace.scan_sparse_syncs(&(start..=end), end.saturating_sub(start) / 4000, |sync| {
                members += sync.members.len();
                syncs.push(sync);
                if members < budget / 8 { Continue(()) } else { Break(()) }
            })?;
            let (labels, regions) = (trace.labels()?, trace.regions()?);
            let calls =
                spans.iter().filter(|it| blocks(&regions[labels[it.label.index()].region.index()]));
            let longest = calls.sorted_by_key(|it| Reverse(it.end - it.start)).take(MAX_RELATED);
            tables.chosen = longest.map(|it| (it.track, it.lane, it.start)).collect();
        } else {
            trace.scan_links(start..=end, |link| {
                links.push((link, 1));
                Ok(())
            })?;
            trace.scan_syncs(start..=end, |sync| {
                syncs.push(sync);
                Ok(())
            })?;
        }
        links.retain(|(link, _)| selection.has_link(link));
        links.sort_by_key(|(link, _)| link.interval());
        syncs.retain(|sync| sync.members.iter().any(|member| selection.has_track(member.track)));
        syncs.sort_by_key(model::Sync::interval);
        for (link, count) in &links {
            tables.add_link(subject, link, *count)?;
        }
        syncs.iter().try_for_each(|sync| tables.sync(subject, sync).map(drop))?;
        tables.all = budget.is_none().then(|| {
            let points = |it: &model::Link| {
                [it.from, it.to].into_iter().flatten().map(|it| (it.track, it.time))
            };
            let visits = |sync: &model::Sync| {
                sync.members
                    .clone()
                    .into_iter()
                    .flat_map(|it| [(it.track, it.arrived), (it.track, it.left)])
            };
            InMemory {
                links: Index::new(links.into_iter().map(|(link, _)| link).collect(), points),
                syncs: Index::new(syncs, visits),
            }
        });
        Ok(tables)
    }

    fn add_link(&mut self, subject: &Subject, link: &model::Link, count: u64) -> Result<usize> {
        self.link_places.insert(*link, self.arrows.len());
        self.arrows.push(Arrow { link: Link::describe(subject, link)?, count });
        self.communicators.push(link.communicator.map(|id| id.0));
        Ok(self.arrows.len() - 1)
    }

    fn link(&mut self, subject: &Subject, link: &model::Link) -> Result<usize> {
        self.link_places.get(link).copied().map_or_else(|| self.add_link(subject, link, 1), Ok)
    }

    fn sync(&mut self, subject: &Subject, sync: &model::Sync) -> Result<usize> {
        let first = sync.members.first().copied().unwrap_or_default();
        let next = self.syncs.len();
        let place = *self
            .sync_places
            .entry((sync.region, first.track, first.arrived, first.left))
            .or_insert(next);
        if place == next {
            self.syncs
                .push((Sync::describe(subject, sync, None)?, sync.communicator.map(|id| id.0)));
        }
        Ok(place)
    }

    /// `None` where it has none, or they are not kept.
    pub fn relate(&mut self, subject: &Subject, span: &Span) -> Result<Option<Related>> {
        let trace = &subject.trace;
        let Relations { links, syncs, idle, wait } = match &self.all {
            Some(all) => Relations::of(trace, all, span)?,
            None if self.chosen.contains(&(span.track, span.lane, span.start)) => {
                Relations::of(trace, trace, span)?
            }
            None => return Ok(None),
        };
        if links.items.is_empty() && syncs.items.is_empty() && idle.is_none() {
            return Ok(None);
        }
        Ok(Some(Related {
            links: links.items.iter().map(|it| self.link(subject, it)).collect::<Result<_, _>>()?,
            more_links: links.more,
            syncs: syncs.items.iter().map(|it| self.sync(subject, it)).collect::<Result<_, _>>()?,
            more_syncs: syncs.more,
            idle,
            wait,
        }))
    }
}
