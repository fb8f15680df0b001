//! Reads the part of a trace that a table needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use weftline_analysis::Selection;
use weftline_model::{CounterId, LinkKind, Region, TrackId};
use weftline_store::{Activity, RegionTotals, Result, Trace};

use crate::Table;
use crate::batch::Batcher;
use crate::lookup::Lookup;

impl Table {
    /// Visits the selected rows in batches, which have from 1 to `most_rows` rows each.
    pub fn scan(
        self,
        trace: &Trace,
        selection: &Selection,
        most_rows: usize,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mut out = Batcher::new(self.schema(), most_rows, visit);
        let (lookup, interval) = (Lookup::of(trace)?, || selection.interval.clone());
        match self {
            Self::Spans | Self::Instants => selection.tracks().try_for_each(|track| {
                if self == Self::Instants && !has_instants(trace, track, selection)? {
                    return Ok(());
                }
                trace.scan_track(track, interval(), |activity| match (self, &activity) {
                    (Self::Spans, Activity::Span(span)) => out.push(lookup.span(span)),
                    (Self::Instants, Activity::Instant(mark)) => out.push(lookup.instant(mark)),
                    _ => Ok(()),
                })
            }),
            Self::Tasks => trace.scan_tasks(|task| {
                let wanted = selection.has_moment(task.created.track, task.created.time);
                if wanted { out.push(lookup.task(&task)) } else { Ok(()) }
            }),
            Self::Links | Self::Messages => trace.scan_links(interval(), |link| {
                let of_kind = self == Self::Links || link.kind == LinkKind::Message;
                let wanted = of_kind && selection.has_link(&link);
                if wanted { out.push(lookup.link(&link)) } else { Ok(()) }
            }),
            Self::Counters => (0..)
                .map(CounterId)
                .zip(trace.counters()?)
                .filter(|(_, counter)| selection.has_process(counter.process))
                .try_for_each(|(id, counter)| {
                    trace.scan_counter(id, interval(), |at| out.push(lookup.counter(counter, &at)))
                }),
            Self::Collectives => {
                let mut seen = 0;
                trace.scan_syncs(interval(), |sync| {
                    seen += 1;
                    let mut members =
                        sync.members.iter().filter(|member| selection.has_track(member.track));
                    members.try_for_each(|member| out.push(lookup.member(seen, &sync, member)))
                })
            }
            Self::Profile => selection.tracks().try_for_each(|track| {
                let mut rows = by_name(trace, track, selection)?.into_iter();
                rows.try_for_each(|(region, sum)| out.push(lookup.totals(track, region, sum)))
            }),
            Self::Threads => selection.tracks().try_for_each(|id| out.push(lookup.thread(id))),
        }?;
        out.flush()
    }
}

/// The summaries tell, which spares decoding a track of nothing but spans.
fn has_instants(trace: &Trace, track: TrackId, selection: &Selection) -> Result<bool> {
    let regions = trace.profile(track, selection.interval.clone())?.regions;
    Ok(regions.values().any(|totals| totals.instants > 0))
}

/// A thread's totals for each name, with its first region of that name. Most exclusive time first.
fn by_name<'a>(
    trace: &'a Trace,
    track: TrackId,
    selection: &Selection,
) -> Result<Vec<(&'a Region, RegionTotals)>> {
    let (regions, mut names) = (trace.regions()?, BTreeMap::new());
    let profile = trace.profile(track, selection.interval.clone())?;
    for (id, totals) in BTreeMap::from_iter(profile.regions) {
        let region = &regions[id.index()];
        names.entry(&region.name).or_insert((region, RegionTotals::default())).1.add(totals);
    }
    let mut rows = Vec::from_iter(names.into_values());
    rows.retain(|(_, sum)| sum.calls > 0 || sum.inclusive > 0 || sum.exclusive > 0);
    rows.sort_by_key(|(_, sum)| Reverse(sum.exclusive));
    Ok(rows)
}
