//! Writes a trace again, as one file, perhaps with other clocks.

use std::path::Path;

use rayon::prelude::*;
use tempfile::NamedTempFile;
use weftline_model::{Correction, CounterId, Host, HostId, Link, LinkKind, Point, Run, TrackId};

use crate::file::tree::{self, Next, Root};
use crate::series::{Item, SendStack};
use crate::trace::Roots;
use crate::{ALL_TIME, Result, Trace, TraceWriter, salvage};

/// Writes a trace anew, with its shards joined and its secrets masked, to a temporary file in
/// `folder`, for the caller to `persist`.
pub fn rewrite(path: &Path, folder: &Path) -> Result<NamedTempFile> {
    let trace = &Trace::open(path)?;
    let hosts = trace.forget_corrections()?;
    let homes: Vec<_> = trace.processes()?.iter().map(|process| process.host).collect();
    with_clocks(trace, &hosts, (hosts.clone(), &homes), folder)
}

/// `old` has forgotten its corrections, which were those of `before`. `homes` has each process's host.
pub fn with_clocks(
    old: &Trace,
    before: &[Host],
    (hosts, homes): (Vec<Host>, &[HostId]),
    folder: &Path,
) -> Result<NamedTempFile> {
    let mut writer = TraceWriter::create(folder)?;
    writer.definitions = salvage::definitions(old)?;
    writer.definitions.hosts.clone_from(&hosts);
    writer
        .definitions
        .processes
        .iter_mut()
        .zip(homes)
        .for_each(|(process, &home)| process.host = home);

    let copy =
        |track: TrackId| old.copy_whole_track(track, &old.leaves(old.timeline(track)?)?, &writer);
    let tracks = (0..old.tracks()?.len() as u32).into_par_iter().map(TrackId);
    tracks.map(copy).collect::<Result<Vec<_>>>()?.into_iter().for_each(|it| writer.add_track(it));

    let (tracks, processes) = (old.tracks()?, old.processes()?);
    let [backs, new_backs] = [before, &hosts]
        .map(|all| all.iter().map(|it| it.correction.inverse()).collect::<Vec<Correction>>());
    // The target of a one-sided call has the origin's time, by way of the corrections.
    let follow = |origin: Point, target: Point| {
        let [origin_process, own] =
            [origin, target].map(|end| tracks[end.track.index()].process.index());
        let time = before[processes[own].host.index()].correction.apply(target.time);
        let time = backs[processes[origin_process].host.index()].apply(time);
        let time = hosts[homes[origin_process].index()].correction.apply(time);
        Some(Point { time: new_backs[homes[own].index()].apply(time), ..target })
    };
    old.scan_links(ALL_TIME, |link| {
        writer.add_link(&match (link.kind, link.from, link.to) {
            (LinkKind::Put, Some(from), Some(to)) => Link { to: follow(from, to), ..link },
            (LinkKind::Get, Some(from), Some(to)) => Link { from: follow(to, from), ..link },
            _ => link,
        })
    })?;
    writer.copy_series(old, None)?;
    for (id, counter) in (0..).map(CounterId).zip(old.counters()?) {
        let mut values = Vec::new();
        old.scan_counter(id, ALL_TIME, |it| {
            values.push(Ok((it.time, it.value)));
            Ok(())
        })?;
        match old.kept_statistics(id)? {
            Some(statistics) => writer.add_counter_statistics(counter.clone(), statistics),
            None => writer.add_counter(counter.clone(), values.into_iter())?,
        }
    }
    if old.run().profile {
        writer.copy_totals(old)?;
    }
    old.meters()?.iter().for_each(|meter| writer.add_meter(meter.clone()));
    old.resources()?.iter().for_each(|resource| writer.add_resource(resource.clone()));
    old.tunings()?.iter().for_each(|tuning| writer.add_tuning(tuning.clone()));
    old.unfinished_waits()?.iter().for_each(|awaited| writer.add_awaited(awaited.clone()));
    let duration = if hosts == before { old.run().duration } else { 0 };
    writer.finish(Run { duration, ..old.run().clone() })
}

impl Trace {
    fn leaves(&self, root: Root) -> Result<Vec<u64>> {
        let mut leaves = Vec::new();
        tree::walk(self.bytes(), root, &mut |child| {
            leaves.extend(child.leaf);
            Ok(Next::Children)
        })?;
        Ok(leaves)
    }
}

impl TraceWriter {
    /// Adds the items of every series but the links, whose tiers need more care. A file that has
    /// lost its roots gives its `blocks`: the offset and the kind of each.
    pub(crate) fn copy_series(&mut self, old: &Trace, blocks: Option<&[(u64, u8)]>) -> Result<()> {
        // With no `..` here, a new series does not compile until it is copied.
        let Roots { links: _, syncs, tasks, samples, send_stacks, activities } = old.roots;
        self.copy_items(old, blocks, syncs, Self::add_sync)?;
        self.copy_items(old, blocks, tasks, Self::add_task)?;
        self.copy_items(old, blocks, samples, Self::add_sample)?;
        self.copy_items(old, blocks, send_stacks, |writer, SendStack(stack)| {
            writer.add_send_stack(stack)
        })?;
        self.copy_items(old, blocks, activities, Self::add_activity)
    }

    fn copy_items<T: Item>(
        &mut self,
        old: &Trace,
        blocks: Option<&[(u64, u8)]>,
        root: Root,
        add: impl Fn(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        match blocks {
            Some(blocks) => salvage::items(old, blocks).try_for_each(|item| add(self, &item)),
            None => old.leaves(root)?.into_iter().try_for_each(|leaf| {
                old.leaf_items(leaf)?.iter().try_for_each(|item| add(self, item))
            }),
        }
    }
}
