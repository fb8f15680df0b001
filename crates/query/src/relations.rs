//! A span's messages and collectives, and whom it waited for.

use weftline_model::{Category, Link, LinkKind, Region, Span, Sync, SyncKind, Time};
use weftline_store::{Found, Trace};

use super::wait::Wait;
use crate::error::Result;

const MAX_LINKS: usize = 200;
const MAX_SYNCS: usize = 8;

/// Finds up to `limit` of what begins or ends within a span, on its track.
pub trait Finder {
    fn links(&self, span: &Span, limit: usize) -> weftline_store::Result<Found<Link>>;
    fn syncs(&self, span: &Span, limit: usize) -> weftline_store::Result<Found<Sync>>;
}

impl Finder for Trace {
    fn links(&self, span: &Span, limit: usize) -> weftline_store::Result<Found<Link>> {
        self.links_of(span, limit)
    }

    fn syncs(&self, span: &Span, limit: usize) -> weftline_store::Result<Found<Sync>> {
        self.syncs_of(span, limit)
    }
}

pub struct Relations {
    pub links: Found<Link>,
    pub syncs: Found<Sync>,
    pub idle: Option<Time>,
    pub wait: Option<Wait>,
}

impl Relations {
    pub fn of(trace: &Trace, finder: &impl Finder, span: &Span) -> Result<Self> {
        let (links, mut syncs) = find(finder, span)?;
        let region = &trace.regions()?[trace.labels()?[span.label.index()].region.index()];
        let tracks = trace.tracks()?;
        // Where a list is cut short, the latest peer may be missing from it.
        let wait = (blocks(region) && !links.more && !syncs.more)
            .then(|| Wait::of(span, region.role, &links.items, &syncs.items, tracks));
        let holds_others = span.lane + 1 < tracks[span.track.index()].lanes;
        let idle = if region.waits && holds_others { idle_in(trace, span)? } else { None };
        // A thread that ran tasks meanwhile was not held up for as long as the other was late.
        let wait = wait.flatten().filter(|wait| idle.is_none_or(|idle| idle >= wait.length(span)));
        syncs.more &= !syncs.items.is_empty();
        Ok(Self { links, syncs, idle, wait })
    }
}

/// Whether a call may wait for a peer. The program's own states hold messages without waiting for them.
pub fn blocks(region: &Region) -> bool {
    region.waits || region.category != Category::User
}

/// A join has its own sync alone, and nothing of the tasks that ran inside it.
fn find(finder: &impl Finder, span: &Span) -> Result<(Found<Link>, Found<Sync>)> {
    let visit = |sync: &Sync| {
        let own = sync.members.iter().find(|member| member.track == span.track);
        own.filter(|_| sync.scope.is_some()).map(|member| (member.arrived, member.left))
    };
    let at_end = finder.syncs(&Span { start: span.end, ..span.clone() }, MAX_SYNCS)?;
    let mut candidates = at_end.items.into_iter();
    if let Some(own) = candidates.find(|sync| visit(sync) == Some((span.start, span.end))) {
        return Ok((Found { items: vec![], more: false }, Found { items: vec![own], more: false }));
    }
    let (mut links, mut syncs) = (finder.links(span, MAX_LINKS)?, finder.syncs(span, MAX_SYNCS)?);
    links.items.retain(|link| {
        let of_tasks = link.from_task.or(link.to_task).is_some();
        !(of_tasks && matches!(link.kind, LinkKind::Dependency | LinkKind::Wake))
    });
    syncs.items.retain(|sync| {
        let inside = |(arrived, left)| span.start <= arrived && left <= span.end;
        sync.kind != SyncKind::TaskGroup && visit(sync).is_none_or(inside)
    });
    Ok((links, syncs))
}

/// `None` if it is all of the span.
fn idle_in(trace: &Trace, span: &Span) -> Result<Option<Time>> {
    let (regions, profile) = (trace.regions()?, trace.profile(span.track, span.start..=span.end)?);
    let work = profile.regions.iter().filter(|(region, _)| !regions[region.index()].waits);
    let work = work.fold(0, |sum: Time, (_, totals)| sum.saturating_add(totals.exclusive));
    Ok((work > 0).then(|| (span.end - span.start).saturating_sub(work)))
}
