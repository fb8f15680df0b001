//! Bytes by variable: MPI's by the stack that sent, and those that move between places.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use weftline_analysis::{Explainer, REST, Selection, transfers};
use weftline_model::{LinkKind, Point, StackId, SyncKind, Time};
use weftline_store::{Result, Trace};

/// What was sent from one variable.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Buffer {
    /// Its path, or `(unknown)`.
    pub name: String,
    /// The function that declares it, or between places the file that uses it.
    pub context: String,
    /// Its messages, one-sided puts and parts in collectives.
    pub sends: u64,
    /// Their bytes.
    pub bytes: u64,
    /// How long their receivers, their senders and the collectives' members waited.
    pub wait_ns: u64,
}

impl Buffer {
    pub(crate) fn add(&mut self, sends: u64, bytes: u64, wait_ns: u64) {
        self.sends += sends;
        self.bytes = self.bytes.saturating_add(bytes);
        self.wait_ns = self.wait_ns.saturating_add(wait_ns);
    }
}

/// What was copied between places, the most first. A variable is known by its name and its file.
pub fn copies(trace: &Trace, selection: &Selection) -> Result<Vec<Buffer>> {
    let mut totals = BTreeMap::<_, Buffer>::new();
    for row in transfers(trace, selection)? {
        let (name, context) = match row.variable.filter(|name| name != REST) {
            Some(name) => (name, row.file.rsplit('/').next().unwrap_or_default().to_owned()),
            None => ("(unknown)".into(), String::new()),
        };
        let total = totals.entry((name.clone(), context.clone()));
        let total = total.or_insert(Buffer { name, context, ..Buffer::default() });
        total.add(row.count, row.bytes, 0);
    }
    Ok(totals.into_values().sorted_by_key(|it| Reverse(it.bytes)).collect())
}

/// For each track, the stacks from which it sent, by the time from which each holds.
pub struct SendStacks(Vec<Vec<(Time, StackId)>>);

impl SendStacks {
    /// `None` if there are none.
    pub fn of(trace: &Trace) -> Result<Option<Self>> {
        let mut tracks = vec![Vec::new(); trace.tracks()?.len()];
        trace.scan_send_stacks(|it| tracks[it.track.index()].push((it.time, it.stack)))?;
        Ok(tracks.iter().any(|it| !it.is_empty()).then_some(Self(tracks)))
    }

    fn at(&self, Point { track, time }: Point) -> Option<StackId> {
        let stacks = &self.0[track.index()];
        stacks[..stacks.partition_point(|it| it.0 <= time)].last().map(|it| it.1)
    }

    /// The buffers have no names yet.
    pub fn totals(
        &self,
        trace: &Trace,
        selection: &Selection,
        explainer: &Explainer,
    ) -> Result<FxHashMap<StackId, Buffer>> {
        let (mut totals, mut endings) = (FxHashMap::<_, Buffer>::default(), FxHashMap::default());
        let mut add = |stack: Option<StackId>, sends, bytes, wait_ns| {
            stack.inspect(|it| totals.entry(*it).or_default().add(sends, bytes, wait_ns));
        };
        explainer.each_mpi_wait(trace, |send, end, lost| match send {
            Some(send) => add(self.at(send), 0, 0, lost),
            None => *endings.entry(end).or_default() += lost,
        })?;
        let counts = |point: Point| u64::from(selection.has_moment(point.track, point.time));
        trace.scan_links(selection.interval.clone(), |link| {
            if let (LinkKind::Message | LinkKind::Put, Some(from)) = (link.kind, link.from) {
                let lost = link.released.and_then(|time| endings.remove(&Point { time, ..from }));
                add(self.at(from), counts(from), counts(from) * link.bytes, lost.unwrap_or(0));
            }
            Ok(())
        })?;
        trace.scan_syncs(selection.interval.clone(), |sync| {
            for member in sync.members.iter().filter(|_| sync.kind == SyncKind::Collective) {
                let from = Point { track: member.track, time: member.arrived };
                let lost = endings.remove(&Point { time: member.left, ..from });
                add(self.at(from), counts(from), counts(from) * member.sent, lost.unwrap_or(0));
            }
            Ok(())
        })?;
        // What is left are the waits within blocking sends.
        endings.into_iter().for_each(|(end, lost)| add(self.at(end), 0, 0, lost));
        Ok(totals)
    }
}
