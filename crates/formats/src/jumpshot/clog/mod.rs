//! MPE's logs, which are events in the order of time. A state is a pair of events.
//!
//! One pass finds what the events mean and who is in each communicator, and a second reads them.

mod events;
mod layout;
mod meanings;
mod record;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustc_hash::FxHashMap;

use self::events::Events;
use self::layout::{Flaw, Layout};
use self::meanings::Meanings;
use self::record::{Body, KINDS, Version};
use super::places::Places;
use crate::{Builder, Progress, Result};

pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(layout::MAGIC) || Layout::first(head).is_some()
}

/// Returns the format's name.
pub fn read(
    file: &File,
    path: &Path,
    builder: &mut Builder,
    progress: &dyn Progress,
) -> Result<&'static str> {
    let mut head = Vec::new();
    file.take(layout::PREAMBLE as u64).read_to_end(&mut head)?;
    let first = if head.starts_with(layout::MAGIC) { None } else { Layout::first(&head) };
    let layout = first.map_or_else(|| Layout::second(&head), Ok)?;
    progress.begin("reading", 2 * file.metadata()?.len());

    let (mut meanings, mut places) = (Meanings::new(layout.version), Places::default());
    // Logs of several launches may have been joined.
    let mut worlds = FxHashMap::from_iter([(0, 0)]);
    let ending = layout.walk(file, u64::MAX, progress, |record| match record.body {
        Body::Joined { world, member, world_rank } => {
            let next = worlds.len() as u32;
            let world = match world {
                true => *worlds.entry(member.communicator).or_insert(next),
                false => places.rank(record.member).map_or(0, |rank| rank.0),
            };
            world_rank.try_into().map_or(Ok(()), |rank| places.join(member, (world, rank)))
        }
        body => meanings.learn(&body),
    })?;

    if layout.local {
        let path = path.display();
        builder
            .notes
            .lack(format_args!("{path} is one process's own log, which MPE did not merge."));
    }
    let mut limit = u64::MAX;
    match ending.flaw {
        Some(Flaw::Cut(place)) => builder.notes.cut(path, format_args!("byte {place}")),
        // After a gap, the messages would be paired wrongly.
        Some(Flaw::Damaged(place)) => {
            builder.notes.damaged(path, format_args!("byte {place}"), "no record begins there");
            limit = place;
        }
        None => {}
    }
    meanings.lost = !ending.closed || limit != u64::MAX;

    let (mut events, mut counts) = (Events::new(meanings, places, layout.local), [0; KINDS.len()]);
    layout.walk(file, limit, progress, |record| {
        counts[record.body.kind()] += 1;
        events.take(record, builder)
    })?;
    KINDS.iter().zip(counts).for_each(|(kind, count)| builder.notes.read(kind, count));
    Ok(if layout.version == Version::First { "CLOG" } else { "CLOG2" })
}
