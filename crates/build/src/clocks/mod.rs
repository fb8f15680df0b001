//! Lines the hosts' clocks up, so that no effect precedes its cause.
//!
//! Each cause and effect on two hosts bounds the difference of their clocks. A [`band`] of such bounds
//! gives an offset and a drift, which change no length by more than the clocks did. What is still
//! backwards after that is [`causal`]ly moved.

mod band;
mod causal;
mod tree;

use std::path::Path;

use tempfile::NamedTempFile;
use weftline_model::{Arrival, Host, HostId, LinkKind, Point, ProcessId, Role, Time, TrackId};

pub use self::tree::Bands;
use weftline_store::{ALL_TIME, Result, Trace, with_clocks};

/// Moving one receive may make another member the last at a collective, so it takes a few rounds.
const ROUNDS: usize = 8;

/// A host, and a time.
type Moment = (usize, Time);

struct Survey<'a> {
    /// It gives times as each host saw them.
    trace: &'a Trace,
    hosts: Vec<Host>,
    /// By process.
    homes: Vec<HostId>,
}

impl Survey<'_> {
    fn process(&self, track: TrackId) -> Result<ProcessId> {
        Ok(self.trace.tracks()?[track.index()].process)
    }

    fn moment(&self, Point { track, time }: Point) -> Result<Moment> {
        Ok((self.homes[self.process(track)?.index()].index(), time))
    }

    fn corrected(&self, (host, time): Moment) -> Moment {
        (host, self.hosts[host].correction.apply(time))
    }

    fn lag(&self, cause: Moment, effect: Moment) -> i64 {
        self.corrected(effect).1.wrapping_sub(self.corrected(cause).1) as i64
    }

    /// Visits causes and their effects in different processes.
    fn each_pair(&self, mut visit: impl FnMut(Moment, Moment)) -> Result<()> {
        let mut pair = |cause: Point, effect: Point| {
            if self.process(cause.track)? != self.process(effect.track)? {
                visit(self.moment(cause)?, self.moment(effect)?);
            }
            Ok(())
        };
        self.trace.scan_links(ALL_TIME, |link| match link.from.zip(link.to) {
            // The target of a one-sided call gives no time of its own.
            Some(_) if link.ambiguous || matches!(link.kind, LinkKind::Put | LinkKind::Get) => {
                Ok(())
            }
            ends => ends.map_or(Ok(()), |(cause, effect)| pair(cause, effect)),
        })?;
        let (regions, communicators) = (self.trace.regions()?, self.trace.communicators()?);
        self.trace.scan_syncs(ALL_TIME, |sync| {
            let moves_data = || sync.members.iter().all(|it| it.sent > 0 && it.received > 0);
            // No member leaves these before all have come.
            let role = regions[sync.region.index()].role;
            let holds_all = role == Role::Barrier || (role == Role::AllToAll && moves_data());
            let is_inter = sync
                .communicator
                .is_some_and(|it| communicators[it.index()].remote_group.is_some());
            if is_inter || !holds_all {
                return Ok(());
            }
            let came = |member: &Arrival| Point { track: member.track, time: member.arrived };
            let went = |member: &Arrival| Point { track: member.track, time: member.left };
            let time =
                |member: &&Arrival| self.moment(came(member)).map_or(0, |it| self.corrected(it).1);
            let Some(last) = sync.members.iter().max_by_key(time) else { return Ok(()) };
            sync.members
                .iter()
                .try_for_each(|it| pair(came(last), went(it)).and(pair(came(it), went(last))))
        })
    }

    /// Gives each process a host of its own where they disagree within one, as when a file names no
    /// hosts. Returns the longest that an effect precedes its cause.
    fn split_hosts(&mut self) -> Result<u64> {
        let (mut worst, mut is_split) = (0, vec![false; self.hosts.len()]);
        self.each_pair(|cause, effect| {
            let lag = self.lag(cause, effect);
            worst = worst.min(lag);
            is_split[cause.0] |= lag < 0 && cause.0 == effect.0;
        })?;
        let mut is_taken = vec![false; self.hosts.len()];
        for home in self.homes.iter_mut().filter(|home| is_split[home.index()]) {
            if std::mem::replace(&mut is_taken[home.index()], true) {
                self.hosts.push(self.hosts[home.index()].clone());
                *home = HostId(self.hosts.len() as u32 - 1);
            }
        }
        Ok(worst.unsigned_abs())
    }

    fn align(&mut self) -> Result<()> {
        let (mut bands, mut ends) =
            (Bands::around_measured(&self.hosts), vec![0; self.hosts.len()]);
        self.each_pair(|cause, effect| bands.add(self.corrected(cause), self.corrected(effect)))?;
        for track in self.trace.tracks()? {
            let end = &mut ends[self.homes[track.process.index()].index()];
            *end = track.end.max(*end);
        }
        bands.align(&mut self.hosts, &ends, false);
        Ok(())
    }

    /// Only the pairs that lie closer than any time moves are held in memory.
    fn move_effects(&mut self) -> Result<()> {
        for round in 0..ROUNDS {
            let mut worst = 0;
            self.each_pair(|cause, effect| worst = worst.min(self.lag(cause, effect)))?;
            if worst == 0 {
                break;
            }
            let (reach, mut pairs) = (worst.saturating_mul(-4 << (2 * round)), Vec::new());
            self.each_pair(|cause, effect| {
                pairs.extend(
                    (cause.0 != effect.0 && self.lag(cause, effect) < reach)
                        .then_some((cause, effect)),
                );
            })?;
            causal::repair(&mut self.hosts, &pairs);
        }
        Ok(())
    }
}

/// Writes the trace again in `folder` with better clocks, if any effect in it precedes its cause.
pub fn repair(path: &Path, folder: &Path) -> Result<Option<NamedTempFile>> {
    let trace = &Trace::open(path)?;
    let before = trace.forget_corrections()?;
    let homes = trace.processes()?.iter().map(|process| process.host).collect();
    let mut survey = Survey { trace, hosts: before.clone(), homes };
    if survey.split_hosts()? == 0 {
        return Ok(None);
    }
    if !survey.hosts.iter().all(|host| host.alignment.as_ref().is_some_and(|it| it.measured)) {
        survey.align()?;
    }
    survey.move_effects()?;
    with_clocks(trace, &before, (survey.hosts, &survey.homes), folder).map(Some)
}
