//! Who was waiting for whom when the recording ended.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;
use weftline_model::{Awaited, Awaiting, LinkKind, ProcessId};
use weftline_store::{ALL_TIME, Result, Trace};

use crate::units::time;

/// A call that has lasted less is only passing.
const LEAST_NS: u64 = 500_000_000;
const MAX_CYCLES: usize = 16;
const MAX_NAMED: usize = 8;

/// The calls that had not returned for half a second.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stuck {
    /// The longest first.
    pub waits: Vec<StuckRow>,
    /// Each lists processes of which each waits for the next, and the last for the first.
    pub cycles: Vec<Vec<u32>>,
}

/// Processes that wait in one call for the same others.
#[derive(Clone, Debug, Default, Serialize)]
pub struct StuckRow {
    /// Who waits.
    pub processes: Vec<u32>,
    /// In what.
    pub region: String,
    /// The call's file, or nothing.
    pub file: String,
    /// Its line, or 0.
    pub line: u32,
    /// For how long the first has.
    pub waited_ns: u64,
    /// For whom.
    pub awaits: Vec<u32>,
    /// Whether any one of those would do.
    pub any: bool,
}

fn named(processes: &[u32]) -> String {
    let numbers: Vec<_> = processes.iter().take(MAX_NAMED).map(u32::to_string).collect();
    match processes.len() {
        1 => format!("rank {}", numbers[0]),
        ..=MAX_NAMED => format!("ranks {}", numbers.join(", ")),
        count => format!("{count} ranks ({}, …)", numbers.join(", ")),
    }
}

/// A thread's call: whether any would do, and for whom it waits.
type Peers = (bool, BTreeSet<ProcessId>);

struct Scene<'a> {
    trace: &'a Trace,
    ranks: HashMap<(u32, i32), ProcessId>,
    /// The sender, receiver, communicator and tag of each message that has not been received. It is here
    /// with no tag too.
    sent: HashSet<(ProcessId, ProcessId, u32, Option<u64>)>,
    /// Who is in a collective, by communicator and name.
    present: HashSet<(u32, &'a str, ProcessId)>,
    /// Who is not.
    absent: HashMap<(u32, &'a str), BTreeSet<ProcessId>>,
}

impl<'a> Scene<'a> {
    fn new(trace: &'a Trace) -> Result<Self> {
        let processes = (0..).map(ProcessId).zip(trace.processes()?);
        let ranks =
            processes.filter_map(|(id, it)| Some(((it.world?, it.number as i32), id))).collect();
        let (sent, present, absent) = Default::default();
        let (mut scene, tracks) = (Self { trace, ranks, sent, present, absent }, trace.tracks()?);
        trace.scan_links(ALL_TIME, |link| {
            if let (LinkKind::Message, Some(from), None, Some(to), Some(id)) =
                (link.kind, link.from, link.to, link.peer, link.communicator)
            {
                scene.sent.extend(
                    [link.tag, None].map(|tag| (tracks[from.track.index()].process, to, id.0, tag)),
                );
            }
            Ok(())
        })?;
        for awaited in trace.unfinished_waits()?.iter().filter(|it| it.kind == Awaiting::Collective)
        {
            let (name, process) = (scene.name(awaited)?, tracks[awaited.track.index()].process);
            scene.present.extend(awaited.communicator.map(|id| (id.0, name, process)));
        }
        Ok(scene)
    }

    fn name(&self, awaited: &Awaited) -> Result<&'a str> {
        Ok(&self.trace.regions()?[self.trace.labels()?[awaited.label.index()].region.index()].name)
    }

    fn members(&self, communicator: u32) -> Result<BTreeSet<ProcessId>> {
        let (found, groups) =
            (&self.trace.communicators()?[communicator as usize], self.trace.groups()?);
        let groups = [Some(found.group), found.remote_group]
            .into_iter()
            .flatten()
            .map(|it| &groups[it as usize]);
        let ranks = groups.flat_map(|group| group.ranks().take(self.ranks.len()));
        Ok(ranks.filter_map(|rank| self.ranks.get(&(found.world, rank)).copied()).collect())
    }

    fn peers(&mut self, process: ProcessId, call: &[Awaited]) -> Result<Peers> {
        let (mut any, mut peers) = (false, BTreeSet::new());
        let is_receiving = call.iter().any(|it| it.kind == Awaiting::Receive);
        for awaited in call {
            let Some(id) = awaited.communicator.map(|id| id.0) else { continue };
            any |= awaited.any;
            match (awaited.kind, awaited.peer) {
                (Awaiting::Collective, _) => {
                    let name = self.name(awaited)?;
                    if !self.absent.contains_key(&(id, name)) {
                        let mut absent = self.members(id)?;
                        absent.retain(|&member| !self.present.contains(&(id, name, member)));
                        self.absent.insert((id, name), absent);
                    }
                    peers.extend(&self.absent[&(id, name)]);
                }
                (Awaiting::Receive, None) => any = true,
                (Awaiting::Receive, Some(peer))
                    if !self.sent.contains(&(peer, process, id, awaited.tag)) =>
                {
                    _ = peers.insert(peer)
                }
                // Beside a receive, a send has most likely gone.
                (Awaiting::Send, Some(peer))
                    if !is_receiving && self.sent.contains(&(process, peer, id, awaited.tag)) =>
                {
                    _ = peers.insert(peer)
                }
                _ => {}
            }
        }
        Ok((any, peers))
    }
}

/// Follows each process's waits until they end or come round.
fn cycles(waits: &[StuckRow]) -> Vec<Vec<u32>> {
    let rows = waits.iter().filter(|row| !row.any);
    let mut next: BTreeMap<u32, &[u32]> =
        rows.flat_map(|row| row.processes.iter().map(|&it| (it, &*row.awaits))).collect();
    let mut found = Vec::new();
    while let Some((first, awaits)) = next.pop_first().filter(|_| found.len() < MAX_CYCLES) {
        let (mut path, mut depths) = (vec![(first, awaits.iter())], HashMap::from([(first, 0)]));
        while let Some((_, awaits)) = path.last_mut() {
            let Some(other) = awaits.next() else {
                path.pop().inspect(|done| _ = depths.remove(&done.0));
                continue;
            };
            if let Some(&depth) = depths.get(other) {
                found.push(path[depth..].iter().map(|step| step.0).collect());
                break;
            } else if let Some(awaits) = next.remove(other) {
                depths.insert(*other, path.len());
                path.push((*other, awaits.iter()));
            }
        }
    }
    found
}

impl Stuck {
    /// It reads all links, if any call is stuck.
    pub fn of(trace: &Trace) -> Result<Self> {
        let calls = trace.unfinished_waits()?.chunk_by(|a, b| a.track == b.track);
        let calls: Vec<_> = calls.filter(|call| call[0].length >= LEAST_NS).collect();
        if calls.is_empty() {
            return Ok(Self::default());
        }
        let (mut scene, mut rows) = (Scene::new(trace)?, BTreeMap::<_, StuckRow>::new());
        let number = |process: ProcessId| trace.processes().map(|all| all[process.index()].number);
        let firsts = crate::first_of_site(trace)?;
        for call in calls {
            let process = trace.tracks()?[call[0].track.index()].process;
            let row = rows
                .entry((firsts[call[0].label.index()], scene.peers(process, call)?))
                .or_default();
            row.processes.push(number(process)?);
            row.waited_ns = row.waited_ns.max(call[0].length);
        }
        let mut waits = Vec::new();
        for ((label, (any, peers)), row) in rows {
            let label = &trace.labels()?[label.index()];
            let site = label
                .site
                .map(|site| trace.sites().map(|sites| sites[site.index()].clone()))
                .transpose()?
                .unwrap_or_default();
            let (region, awaits) = (
                trace.regions()?[label.region.index()].name.clone(),
                peers.into_iter().map(number).collect::<Result<_>>()?,
            );
            waits.push(StuckRow { region, file: site.file, line: site.line, awaits, any, ..row });
        }
        waits.sort_by_key(|row| std::cmp::Reverse(row.waited_ns));
        Ok(Self { cycles: cycles(&waits), waits })
    }

    /// A sentence for each cycle, and then for each wait.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let cycle = |cycle: &Vec<u32>| {
            let mut steps: Vec<_> = cycle.iter().take(MAX_NAMED).map(u32::to_string).collect();
            steps.extend(
                (cycle.len() > MAX_NAMED).then(|| format!("{} more", cycle.len() - MAX_NAMED)),
            );
            format!("Ranks wait for each other in a cycle: {} → {}.", steps.join(" → "), cycle[0])
        };
        let wait = |row: &StuckRow| {
            let file = row.file.rsplit('/').next().unwrap_or_default();
            let place =
                if row.line > 0 { format!(" ({file}:{})", row.line) } else { String::new() };
            let whom = match (row.awaits.len(), row.any) {
                (0, true) => " for any sender".to_owned(),
                (0, false) => String::new(),
                (2.., true) => format!(" for any of {}", named(&row.awaits)),
                _ => format!(" for {}", named(&row.awaits)),
            };
            let (who, verb) =
                (named(&row.processes), if row.processes.len() == 1 { "has" } else { "have" });
            format!(
                "{}{} {verb} waited {} in {}{place}{whom}.",
                who[..1].to_uppercase(),
                &who[1..],
                time(row.waited_ns),
                row.region
            )
        };
        self.cycles.iter().map(cycle).chain(self.waits.iter().map(wait))
    }
}
