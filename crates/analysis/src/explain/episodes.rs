//! Joins delays into episodes, and replays the run with each episode's work spread over its threads.
//!
//! If a delay makes others wait for `W` in all, and `n` threads share the work, then each of them
//! ends `W / n` before the late one did. The late one saves that much, and so does anyone who would
//! otherwise be later still. The rest had that time to spare, so their new work need not be replayed.

use rayon::prelude::*;
use weftline_model::{Time, Track, TrackId};

use super::coverage::covered;
use super::delays::{Delay, DelayCost};
use super::graph::{Cause, Graph};
use super::saving::{Meter, Ramp, Saving};
use super::steps::count_near;

/// What one code region on one track is charged with.
#[derive(Clone, Copy)]
pub struct Charged<'a> {
    pub track: TrackId,
    pub code_region: u32,
    pub cost: &'a DelayCost,
}

/// For each track, the stretches in which it was late. They are in order, and do not overlap.
pub struct Episodes(pub Vec<Vec<Delay>>);

/// Who waited in an episode, and for how long.
pub type Waiters = Vec<(TrackId, f32)>;

impl Episodes {
    pub fn of(charges: &[Charged], tracks: usize) -> Self {
        let mut all = vec![Vec::<Delay>::new(); tracks];
        charges.iter().for_each(|it| all[it.track.index()].extend(&it.cost.delays));
        for own in &mut all {
            own.sort_by_key(|delay| delay.from);
            own.dedup_by(|later, earlier| earlier.absorb(later));
        }
        Self(all)
    }

    pub fn each(&self) -> impl Iterator<Item = (TrackId, &Delay)> {
        (0..)
            .map(TrackId)
            .zip(&self.0)
            .flat_map(|(track, own)| own.iter().map(move |it| (track, it)))
    }

    /// Whether several tracks are mostly late at the same time.
    pub fn overlap(&self) -> bool {
        let all = Vec::from_iter(self.each().map(|(_, it)| (it.from, it.until)));
        let sum: f64 = all.iter().map(|it| (it.1 - it.0) as f64).sum();
        (covered(all) as f64) < 0.8 * sum
    }

    /// The place of the episode that a cause lies in, among its track's.
    #[inline]
    pub fn holding(&self, cause: &Cause, hint: &mut usize) -> Option<usize> {
        let own = &self.0[cause.track.index()];
        *hint = count_near(own, *hint, |it| it.until < cause.time);
        own.get(*hint).is_some_and(|it| it.from < cause.time).then_some(*hint)
    }

    /// For each episode of each track. `visit` gets each wait's end and length.
    pub fn waiters(&self, graph: &Graph, mut visit: impl FnMut(Time, u64)) -> Vec<Vec<Waiters>> {
        let mut all = Vec::from_iter(self.0.iter().map(|own| vec![Waiters::new(); own.len()]));
        let mut hints = vec![0; all.len()];
        for (track, line) in (0..).map(TrackId).zip(&graph.lines) {
            for state in 0..line.wait_states.len() {
                let (cause, wait) = (line.latest(state), graph.charge(track.index(), state));
                let late = cause.track.index();
                let Some(place) =
                    (wait > 0).then(|| self.holding(cause, &mut hints[late])).flatten()
                else {
                    continue;
                };
                visit(cause.time, wait);
                match all[late][place].last_mut() {
                    Some((last, sum)) if *last == track => *sum += wait as f32,
                    _ => all[late][place].push((track, wait as f32)),
                }
            }
        }
        all
    }
}

/// The episodes of some code, ready to be replayed.
pub struct Spreading<'a> {
    pub graph: &'a Graph,
    pub tracks: &'a [Track],
    pub episodes: &'a Episodes,
    pub waiters: &'a [Vec<Waiters>],
    /// For each node, whether it is that code.
    pub shares: &'a [f32],
    /// The most threads that can share work.
    pub width: f64,
}

impl Spreading<'_> {
    /// The late thread and those who waited. Where that is several processes, their teams are in it too.
    fn crew(
        &self,
        late: TrackId,
        waiters: &Waiters,
        teams: &[Vec<TrackId>],
        crew: &mut Vec<TrackId>,
    ) {
        let process = |track: TrackId| self.tracks[track.index()].process;
        crew.clear();
        // Where its own team waits most, another process that waits a little has the same trouble.
        let own = waiters
            .iter()
            .filter(|it| process(it.0) == process(late))
            .fold(0.0, |most, it| it.1.max(most));
        let takes_part = |it: &&(TrackId, f32)| process(it.0) == process(late) || it.1 >= own / 4.0;
        crew.extend(waiters.iter().filter(takes_part).map(|it| it.0).chain([late]));
        if crew.iter().any(|&it| process(it) != process(late)) {
            for member in 0..crew.len() {
                crew.extend(&teams[process(crew[member]).index()]);
            }
        }
        crew.sort_unstable();
        crew.dedup();
    }

    /// How much sooner all are done with an episode, in which the late one has `work` to share.
    fn saving(
        &self,
        late: TrackId,
        episode: &Delay,
        waiters: &Waiters,
        crew: usize,
        work: f64,
    ) -> f64 {
        let cost = f64::from(episode.cost);
        let waits = waiters.iter().map(|it| f64::from(it.1));
        let longest = waits.clone().fold(0.0, f64::max) / waits.sum::<f64>();
        let excess = Some(longest * f64::from(episode.direct)).filter(|it| *it > 0.0);
        // Those who waited through someone else show only in the cost.
        let threads =
            (1.0 + cost / excess.unwrap_or(work).min(work)).max(crew as f64).min(self.width);
        let all = (threads * work - cost).max(work);
        let needed = all * self.graph.lines[late.index()].intensity() / self.graph.cores;
        work - (all / threads).max(needed).min(work)
    }

    /// The run's length, had the work been spread.
    pub fn spread(&self) -> u64 {
        let meters: Vec<_> =
            self.graph.lines.par_iter().map(|line| Meter::new(&line.steps, self.shares)).collect();
        let mut teams = vec![Vec::new(); self.tracks.last().map_or(0, |it| it.process.index() + 1)];
        for (id, line) in (0..).map(TrackId).zip(&self.graph.lines) {
            teams[self.tracks[id.index()].process.index()].extend(line.works.then_some(id));
        }
        let (mut ramps, mut hints) = (vec![Vec::new(); meters.len()], vec![0; meters.len()]);
        let mut crew = Vec::new();
        // In the order of time, each track is read near where it last was.
        let mut all = Vec::from_iter(self.episodes.each().zip(self.waiters.iter().flatten()));
        all.sort_by_key(|((_, episode), _)| episode.until);
        for ((late, episode), waiters) in all {
            let mut read = |track: TrackId| {
                let (meter, hint) = (&meters[track.index()], &mut hints[track.index()]);
                (meter.until(episode.from, hint), meter.until(episode.until, hint))
            };
            let (low, high) = read(late);
            if high > low {
                self.crew(late, waiters, &teams, &mut crew);
                let most = self.saving(late, episode, waiters, crew.len(), high - low);
                let level = high - low - most;
                for &member in &crew {
                    let (low, high) = read(member);
                    let ramp = Ramp { low, high, saved: most.min(high - low - level) };
                    ramps[member.index()].extend((ramp.saved > 0.0).then_some(ramp));
                }
            }
        }
        let savings =
            meters.into_iter().zip(ramps).map(|(meter, ramps)| Saving::some(meter, ramps));
        self.graph.replay_with(savings.collect(), |_| true)
    }

    /// The run's length, had the late threads spent no time in that code during their episodes.
    pub fn remove(&self) -> u64 {
        self.graph.replay(|track| {
            let (meter, mut hint) = (Meter::new(&self.graph.lines[track].steps, self.shares), 0);
            let ramps = Vec::from_iter(self.episodes.0[track].iter().map(|episode| {
                let [low, high] =
                    [episode.from, episode.until].map(|it| meter.until(it, &mut hint));
                Ramp { low, high, saved: high - low }
            }));
            Saving::some(meter, ramps)
        })
    }

    /// The run's length, had nobody waited for the chosen causes within the episodes.
    pub fn release(&self, is_chosen: impl Fn(&Cause) -> bool) -> u64 {
        self.graph.replay_without(|it| is_chosen(it) && self.episodes.holding(it, &mut 0).is_some())
    }
}
