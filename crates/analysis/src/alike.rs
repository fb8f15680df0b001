//! Groups the processes that spend their time alike, and names those that do not.

use std::collections::BTreeMap;

use rayon::prelude::*;
use weftline_model::{ProcessId, RegionId, TrackId};
use weftline_store::{ALL_TIME, Result, Trace};

/// Processes may be in one group if this share of their time, or less, goes to different states.
const GROUP_DISTANCE: f64 = 0.1;
/// One is odd if it is this many times as far from its group's median as the usual member is,
const ODD_FACTOR: f64 = 5.0;
/// and at least this far.
const ODD_DISTANCE: f64 = 0.02;
const MIN_MEMBERS: usize = 3;
const MAX_GROUPS: usize = 64;
/// The other states count as one.
const MAX_STATES: usize = 48;

/// The processes, by how they spend the whole run.
#[derive(Clone, Debug, Default)]
pub struct Likeness {
    /// Each has processes of one program, with as many threads. The largest is first.
    pub groups: Vec<Vec<ProcessId>>,
    /// Those in no group, though one has their program and threads.
    pub odd: Vec<Odd>,
}

/// How a process differs most from the nearest group.
#[derive(Clone, Debug)]
pub struct Odd {
    /// Which one.
    pub process: ProcessId,
    /// The group's place.
    pub group: usize,
    /// The state in which it differs most from the group's median. `None` is no state.
    pub region: Option<RegionId>,
    /// How much more, or if negative less, as a share of its threads' number times the run's duration.
    pub excess: f64,
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0
}

/// More of something says more than as much less of another.
fn weight(excess: f64) -> f64 {
    excess.max(-excess / 2.0)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// A process's name less its digits, which may be its rank, and its number of threads, and its share of time in each of some states,
/// in all others, and in none.
type Habit = ((String, usize), Vec<f64>);

fn habits(trace: &Trace) -> Result<(Vec<RegionId>, Vec<Habit>)> {
    let (tracks, names) = (trace.tracks()?, crate::first_of_name(trace)?);
    let profiles = (0..tracks.len() as u32).into_par_iter().map(|track| {
        let regions = trace.profile(TrackId(track), ALL_TIME)?.regions.into_iter();
        Ok(regions.map(|(id, it)| (names[id.index()], it.exclusive as f64)).collect::<Vec<_>>())
    });
    let profiles: Vec<_> = profiles.collect::<Result<_>>()?;
    let mut peaks = BTreeMap::<RegionId, f64>::new();
    for &(region, time) in profiles.iter().flatten() {
        peaks.entry(region).and_modify(|peak| *peak = peak.max(time)).or_insert(time);
    }
    let mut states: Vec<_> = peaks.keys().copied().collect();
    states.sort_by(|a, b| peaks[b].total_cmp(&peaks[a]));
    states.truncate(MAX_STATES);

    let processes = trace.processes()?.iter();
    let mut habits: Vec<Habit> = processes
        .map(|it| ((it.name.replace(char::is_numeric, ""), 0), vec![0.0; states.len() + 2]))
        .collect();
    for (track, profile) in tracks.iter().zip(profiles) {
        let ((_, threads), times) = &mut habits[track.process.index()];
        *threads += 1;
        times[states.len() + 1] += (track.end - track.start) as f64;
        for (region, time) in profile {
            times[states.iter().position(|it| *it == region).unwrap_or(states.len())] += time;
            times[states.len() + 1] -= time;
        }
    }
    for ((_, threads), times) in &mut habits {
        let available = (*threads as f64 * trace.run().duration as f64).max(1.0);
        times.iter_mut().for_each(|time| *time /= available);
    }
    Ok((states, habits))
}

impl Likeness {
    /// Reads each track's topmost summaries only.
    pub fn of(trace: &Trace) -> Result<Self> {
        let (states, habits) = habits(trace)?;
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (row, (kind, shares)) in habits.iter().enumerate() {
            let is_near = |(other, theirs): &Habit| {
                other == kind && distance(shares, theirs) <= GROUP_DISTANCE
            };
            match groups.iter().position(|group| is_near(&habits[group[0]])) {
                Some(place) => groups[place].push(row),
                None => groups.extend((groups.len() < MAX_GROUPS).then(|| vec![row])),
            }
        }
        let mut centred = Vec::new();
        for mut group in groups {
            let column = |state: usize| median(group.iter().map(|&row| habits[row].1[state]));
            let centre: Vec<f64> = (0..states.len() + 2).map(column).collect();
            let away = |row: &usize| distance(&habits[*row].1, &centre);
            let limit = (ODD_FACTOR * median(group.iter().map(away))).max(ODD_DISTANCE);
            group.retain(|row| away(row) <= limit);
            centred.extend((group.len() >= MIN_MEMBERS).then_some((group, centre)));
        }
        centred.sort_by_key(|(group, _)| std::cmp::Reverse(group.len()));

        let mut is_grouped = vec![false; habits.len()];
        centred.iter().flat_map(|(group, _)| group).for_each(|&row| is_grouped[row] = true);
        let odd = habits.iter().enumerate().filter(|(row, _)| !is_grouped[*row]);
        let odd = odd.filter_map(|(row, (kind, shares))| {
            let peers = centred.iter().enumerate().filter(|(_, it)| habits[it.0[0]].0 == *kind);
            let (group, (_, centre)) = peers.min_by(|(_, (_, a)), (_, (_, b))| {
                distance(shares, a).total_cmp(&distance(shares, b))
            })?;
            let excesses = shares.iter().zip(centre).map(|(own, usual)| own - usual).enumerate();
            let named = excesses.filter(|(state, _)| *state != states.len());
            let (state, excess) = named.max_by(|a, b| weight(a.1).total_cmp(&weight(b.1)))?;
            Some(Odd {
                process: ProcessId(row as u32),
                group,
                region: states.get(state).copied(),
                excess,
            })
        });
        let ids = |rows: &Vec<usize>| rows.iter().map(|&row| ProcessId(row as u32)).collect();
        Ok(Self {
            odd: odd.collect(),
            groups: centred.iter().map(|(group, _)| ids(group)).collect(),
        })
    }
}
