//! Joins delays into episodes, and replays the run with each episode's work spread over its threads.
//!
//! If a delay makes others wait for `W` in all, and `n` threads share the work, then each of them
//! ends `W / n` before the late one did. The late one saves that much, and so does anyone who would
//! otherwise be later still. The rest had that time to spare, so their new work need not be replayed.

use rayon::prelude::*;
use weftline_model::{Time, Track, TrackId};

use super::column::Column;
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
pub struct Episodes(pub Vec<Column<Delay>>);

/// All that one thread waited in one episode.
#[derive(Clone, Copy)]
pub struct Waiter {
    /// Its place among those of the late track.
    pub episode: u32,
    pub track: TrackId,
    pub time: f32,
}

impl Episodes {
    pub fn of(charges: &[Charged], tracks: usize) -> Self {
        let mut all = vec![Column::<Delay>::default(); tracks];
        charges.iter().for_each(|it| all[it.track.index()].extend_from_slice(&it.cost.delays));
        for own in &mut all {
            own.sort_unstable_by_key(|delay| (delay.from, delay.until));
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
        let all = Column::from_iter(self.each().map(|(_, it)| (it.from, it.until)));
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

    /// For each track, in the order of its episodes. `visit` gets each wait's end and length.
    pub fn waiters(&self, graph: &Graph, mut visit: impl FnMut(Time, u64)) -> Vec<Column<Waiter>> {
        let mut all = vec![Column::<Waiter>::default(); self.0.len()];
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
                all[late].push(Waiter { episode: place as u32, track, time: wait as f32 });
            }
        }
        all.par_iter_mut().for_each(|own| {
            own.sort_unstable_by_key(|it| (it.episode, it.track));
            own.dedup_by(|later, earlier| {
                let is_same = (later.episode, later.track) == (earlier.episode, earlier.track);
                earlier.time += if is_same { later.time } else { 0.0 };
                is_same
            });
        });
        all
    }
}

/// The episodes of some code, ready to be replayed.
pub struct Spreading<'a> {
    pub graph: &'a Graph,
    pub tracks: &'a [Track],
    pub episodes: &'a Episodes,
    pub waiters: &'a [Column<Waiter>],
    /// For each node, whether it is that code.
    pub shares: &'a [f32],
    /// The most threads that can share work.
    pub width: f64,
}

impl<'a> Spreading<'a> {
    /// The late thread and those who waited. Where that is several processes, their teams are in it too.
    fn crew(
        &self,
        late: TrackId,
        waiters: &[Waiter],
        teams: &[Vec<TrackId>],
        crew: &mut Vec<TrackId>,
    ) {
        let process = |track: TrackId| self.tracks[track.index()].process;
        crew.clear();
        // Where its own team waits most, another process that waits a little has the same trouble.
        let own = waiters
            .iter()
            .filter(|it| process(it.track) == process(late))
            .fold(0.0, |most, it| it.time.max(most));
        let takes_part = |it: &&Waiter| process(it.track) == process(late) || it.time >= own / 4.0;
        crew.extend(waiters.iter().filter(takes_part).map(|it| it.track).chain([late]));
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
        waiters: &[Waiter],
        crew: usize,
        work: f64,
    ) -> f64 {
        let cost = f64::from(episode.cost);
        let waits = waiters.iter().map(|it| f64::from(it.time));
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
        let (mut ramps, mut hints) = (vec![Column::default(); meters.len()], vec![0; meters.len()]);
        let mut crew = Vec::new();
        // In the order of time, each track is read near where it last was.
        let numbered = |(late, own): (u32, &'a Column<Delay>)| {
            (0..).zip(own).map(move |(place, episode)| (episode.until, TrackId(late), place))
        };
        let mut all = Column::from_iter((0..).zip(&self.episodes.0).flat_map(numbered));
        all.sort_unstable();
        let mut rests = Vec::from_iter(self.waiters.iter().map(|it| &it[..]));
        for (_, late, place) in all {
            let (episode, rest) =
                (&self.episodes.0[late.index()][place as usize], &mut rests[late.index()]);
            let waiters;
            (waiters, *rest) = rest.split_at(count_near(rest, 0, |it| it.episode <= place));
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
            let ramps = Column::from_iter(self.episodes.0[track].iter().map(|episode| {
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
