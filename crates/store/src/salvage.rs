//! Builds a trace again from a file that has lost its end.
//!
//! Blocks follow one another and leaves decode alone, so all that is needed besides them is the
//! last whole outline: a footer that lists only the definitions.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use weftline_model::{Correction, CounterValue, Host, Run, Time, TrackId};

use crate::file::block::{self, Kind};
use crate::file::footer::{self, Footer};
use crate::file::shards::{self, Blocks, Shards};
use crate::series::{Item, LEAF_ITEMS, Weighted};
use crate::{Definitions, Error, Interned, Result, Trace, TraceWriter};

/// All that is whole in a file, for the caller to [`TraceWriter::finish`].
pub struct Salvaged {
    /// Holds it.
    pub writer: TraceWriter,
    /// What is known of the run. It is not complete.
    pub run: Run,
    /// The byte at which the whole blocks end.
    pub end: u64,
}

/// Fails with [`Error::CutShort`] if not even the definitions are there.
pub fn salvage(file: &File, folder: &Path) -> Result<Salvaged> {
    let map = shards::map(file)?;
    footer::check_version(&map)?;
    let (blocks, end) = block::list(&map, footer::preamble(false).len());
    let offsets = |kind: Kind| blocks.iter().filter(move |it| it.1 == kind as u8).map(|it| it.0);
    let outline = Footer::at(&map, offsets(Kind::Footer).next_back().ok_or(Error::CutShort)?)?;
    let old = Trace::new(Blocks::new(map, &Shards::default(), None)?, &outline)?;
    if old.run().profile {
        return Err(Error::CutShort);
    }
    let mut writer = TraceWriter::create(folder)?;
    writer.definitions = definitions(&old)?;

    let mut tracks = BTreeMap::<TrackId, Vec<u64>>::new();
    for offset in offsets(Kind::Timeline) {
        tracks.entry(old.track_of_leaf(offset)?).or_default().push(offset);
    }
    for (track, leaves) in tracks {
        let (written, end) = old.copy_track(track, &leaves, &writer)?;
        let row = &mut writer.definitions.tracks[track.index()];
        row.end = row.end.max(end);
        writer.add_track(written);
    }
    writer.copy_series(&old, Some(&blocks))?;
    let mut duration: Time = old.run().duration;
    let mut values = items::<CounterValue>(&old, &blocks).peekable();
    while let Some(&CounterValue { counter, .. }) = values.peek() {
        let own = std::iter::from_fn(|| values.next_if(|value| value.counter == counter));
        let own =
            own.inspect(|it| duration = duration.max(it.time)).map(|it| Ok((it.time, it.value)));
        writer.add_counter(old.counters()?[counter.index()].clone(), own)?;
    }
    // The coarser tiers repeat links, with greater weights. The finest ends with a short leaf.
    let leaves = offsets(Kind::Links).filter_map(|offset| old.leaf_items::<Weighted>(offset).ok());
    for links in leaves.filter(|links| links.iter().all(|link| link.1 == 1)) {
        links.iter().try_for_each(|link| writer.add_link(&link.0))?;
        if (links.len() as u64) < LEAF_ITEMS {
            break;
        }
    }
    let run = Run { complete: false, events: 0, duration, ..old.run().clone() };
    Ok(Salvaged { writer, run, end })
}

/// Those of the leaves that need no definition which is lost.
pub(crate) fn items<T: Item>(trace: &Trace, blocks: &[(u64, u8)]) -> impl Iterator<Item = T> {
    let leaves = blocks.iter().filter(|(_, kind)| *kind == T::KIND as u8);
    leaves.flat_map(|&(offset, _)| trace.leaf_items(offset).unwrap_or_default())
}

/// The same rows under the same numbers. What is read from `old` is in the trace's times already.
pub(crate) fn definitions(old: &Trace) -> Result<Definitions> {
    fn fill<T: Clone + Eq + std::hash::Hash>(table: &mut Interned<T>, rows: &[T]) -> bool {
        (0u32..).zip(rows).all(|(number, row)| table.intern::<u32>(row.clone()) == number)
    }
    let mut new = Definitions::default();
    let host = |host: &Host| Host { correction: Correction::default(), ..host.clone() };
    new.hosts = old.hosts()?.iter().map(host).collect();
    (new.processes, new.tracks) = (old.processes()?.to_vec(), old.tracks()?.to_vec());
    new.communicators = old.communicators()?.to_vec();
    for region in old.regions()? {
        new.name(&region.name);
    }
    let are_distinct = fill(&mut new.regions, old.regions()?)
        && fill(&mut new.labels, old.labels()?)
        && fill(&mut new.sites, old.sites()?)
        && fill(&mut new.keys, old.keys()?)
        && fill(&mut new.groups, old.groups()?)
        && fill(&mut new.stacks, old.stacks()?);
    are_distinct.then_some(new).ok_or_else(|| Error::damaged("its tables do not agree"))
}
