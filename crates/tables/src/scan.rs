//! Reads the part of a trace that a table needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use weftline_analysis::Selection;
use weftline_model::{LinkKind, Region, TrackId};
use weftline_store::{Activity, RegionTotals, Result, Trace};

use crate::Table;
use crate::batch::Batcher;
use crate::lookup::Lookup;
use crate::rows::{
    CounterRow, Labelled, LinkRow, MemberRow, ProfileRow, SampleRow, StackRow, ThreadRow,
};
use crate::select::Selected;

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
        let (lookup, selected) = (&Lookup::of(trace)?, Selected { trace, selection });
        match self {
            Self::Spans | Self::Instants => selection.tracks().try_for_each(|track| {
                if self == Self::Instants && !has_instants(trace, track, selection)? {
                    return Ok(());
                }
                selected.timeline(track, |activity| match (self, &activity) {
                    (Self::Spans, Activity::Span(it)) => {
                        out.push(Labelled::new(lookup, it, it.label, it.track))
                    }
                    (Self::Instants, Activity::Instant(it)) => {
                        out.push(Labelled::new(lookup, it, it.label, it.track))
                    }
                    _ => Ok(()),
                })
            }),
            Self::Tasks => {
                selected.tasks(|it| out.push(Labelled::new(lookup, it, it.label, it.created.track)))
            }
            Self::Links | Self::Messages => selected.links(|link| {
                let wanted = self == Self::Links || link.kind == LinkKind::Message;
                if wanted { out.push(LinkRow::new(lookup, link)) } else { Ok(()) }
            }),
            Self::Counters => selected.counter_values(|counter, reading| {
                let process = &lookup.processes[counter.process.index()];
                out.push(CounterRow { counter, process, reading })
            }),
            Self::Collectives => selected.syncs(|id, sync| {
                for member in sync.members.iter().filter(|it| selection.has_track(it.track)) {
                    let location = lookup.location(member.track);
                    out.push(MemberRow { lookup, id, sync, member, location })?;
                }
                Ok(())
            }),
            Self::Profile => {
                let abilities = trace.abilities()?;
                for track in selection.tracks() {
                    let location = lookup.location(track);
                    for (region, sum) in by_name(trace, track, selection)? {
                        out.push(ProfileRow { region, location, sum, abilities })?;
                    }
                }
                Ok(())
            }
            Self::Threads => selection.tracks().try_for_each(|id| out.push(ThreadRow(lookup, id))),
            Self::Samples => {
                let stacks = trace.stacks()?;
                selected.samples(|sample| {
                    let source = lookup.site(stacks[sample.stack.index()].site);
                    out.push(SampleRow { sample, location: lookup.location(sample.track), source })
                })
            }
            Self::Stacks => (0..).zip(trace.stacks()?).try_for_each(|(id, stack)| {
                out.push(StackRow { id, caller: stack.caller, source: lookup.site(stack.site) })
            }),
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
