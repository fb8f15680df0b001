//! What both of perf's forms share: threads, and the time that a sample stands for.

use rustc_hash::FxHashMap;
use weftline_build::Flames;
use weftline_model::{
    Abilities, Point, Process, ProcessId, Site, SiteId, Stack, StackId, Time, Track, TrackId,
};

use crate::{Builder, Error, GetOrMake, Result, limits};

/// How many samples are held back, to choose the event and to measure its rate.
const TRIAL: usize = 4096;
/// perf's usual time between samples, for a file with too few to measure it.
const USUAL_NS: f64 = 250_000.0;

/// What perf counted between samples. The better ones for telling time come first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// Nanoseconds of running.
    Clock,
    Cycles,
    Other(String),
}

impl Event {
    /// Of a name such as `cpu-clock:ppp` or `cpu_core/cycles/P`.
    pub fn named(name: &str) -> Self {
        let has = |words: [&str; 2]| name.split([':', '/']).any(|word| words.contains(&word));
        match () {
            () if has(["cpu-clock", "task-clock"]) => Self::Clock,
            () if has(["cycles", "cpu-cycles"]) => Self::Cycles,
            () => Self::Other(name.into()),
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Clock => "cpu-clock",
            Self::Cycles => "cycles",
            Self::Other(name) => name,
        }
    }
}

pub struct Sample {
    pub event: Event,
    pub point: Point,
    /// How many events it stands for, if the file says.
    pub period: Option<u64>,
    pub stack: StackId,
}

pub struct Samples<'a> {
    pub builder: Builder<'a>,
    processes: FxHashMap<i32, ProcessId>,
    tracks: FxHashMap<[i32; 2], TrackId>,
    flames: Flames,
    trial: Vec<Sample>,
    /// The event that is kept, and the nanoseconds that one of it takes.
    chosen: Option<(Event, f64)>,
    read: u64,
    lost: u64,
}

impl<'a> Samples<'a> {
    pub fn new(builder: Builder<'a>) -> Self {
        let (processes, tracks, flames, trial, chosen, read, lost) = Default::default();
        Self { builder, processes, tracks, flames, trial, chosen, read, lost }
    }

    /// The track of a thread that has been seen.
    pub fn known_track(&self, pid: i32, tid: i32) -> Option<TrackId> {
        self.tracks.get(&[pid, tid]).copied()
    }

    /// A thread's track, which takes the thread's latest name.
    pub fn track(&mut self, pid: i32, tid: i32, name: &str) -> Result<TrackId> {
        let process = self.processes.get_or_make(pid, || {
            let (pid, name) = (pid as u32, name.into());
            self.builder.add_process(Process { pid, name, complete: true, ..Process::default() })
        })?;
        let row = || Track { process, tid: tid as u32, ..Track::default() };
        let track = self.tracks.get_or_make([pid, tid], || self.builder.add_track(row()))?;
        if self.builder.track(track).name != name {
            self.builder.track(track).name = name.into();
            if pid == tid || track.0 == 0 {
                self.builder.process(process).name = name.into();
            }
        }
        Ok(track)
    }

    pub fn is_empty(&self) -> bool {
        self.read == 0
    }

    /// Counts records that perf had no room for.
    pub fn lose(&mut self, count: u64) {
        self.lost = self.lost.saturating_add(count);
    }

    pub fn site(&mut self, site: Site) -> SiteId {
        self.builder.definitions().sites.intern(site)
    }

    /// The stack of some frames, the innermost first.
    pub fn stack(&mut self, frames: &[SiteId]) -> Result<StackId> {
        let unknown = frames.is_empty().then(|| self.site(Site::default()));
        let stacks = &mut self.builder.definitions().stacks;
        let frames = frames.iter().copied().chain(unknown).rev();
        let stack = frames.fold(None, |caller, site| Some(stacks.intern(Stack { site, caller })));
        let what = "the number of frames in its stacks";
        limits::check(stacks.len() as u64, limits::DEFINITIONS, what)?;
        Ok(stack.unwrap_or_default())
    }

    pub fn add(&mut self, sample: Sample) -> Result<()> {
        self.read += 1;
        if self.chosen.is_some() {
            return self.keep(&sample);
        }
        self.trial.push(sample);
        if self.trial.len() == TRIAL { self.choose() } else { Ok(()) }
    }

    fn keep(&mut self, sample: &Sample) -> Result<()> {
        let Some((_, rate)) = self.chosen.as_ref().filter(|(event, _)| *event == sample.event)
        else {
            self.builder.notes.skip(&format!("sample of {}", sample.event.name()), 1);
            return Ok(());
        };
        let weight = (sample.period.unwrap_or(1) as f64 * rate).round().max(1.0) as Time;
        self.flames.sample(&mut self.builder, sample.point, sample.stack, weight)
    }

    /// An event's rate is the median over the gaps between a thread's samples.
    fn choose(&mut self) -> Result<()> {
        let trial = std::mem::take(&mut self.trial);
        let Some(best) = trial.iter().min_by_key(|sample| &sample.event) else { return Ok(()) };
        let (mut latest, mut rates) = (FxHashMap::default(), Vec::new());
        let period = |sample: &Sample| sample.period.unwrap_or(1).max(1) as f64;
        for sample in trial.iter().filter(|sample| sample.event == best.event) {
            let before = latest.insert(sample.point.track, sample.point.time);
            let gap = before.map(|before| sample.point.time.saturating_sub(before) as f64);
            rates.extend(gap.map(|gap| gap / period(sample)));
        }
        rates.sort_by(f64::total_cmp);
        if rates.len() >= 16
            && rates[rates.len() / 4] == 0.0
            && !matches!(best.event, Event::Other(_))
        {
            return Err(Error::unsupported(
                "its samples' times do not rise; print them with --ns, and without --deltatime",
            ));
        }
        let rate = match (&best.event, best.period) {
            (Event::Clock, Some(_)) => 1.0,
            _ => rates.get(rates.len() / 2).copied().unwrap_or(USUAL_NS / period(best)),
        };
        if let Event::Other(name) = &best.event {
            let sentence = format!(
                "The samples count {name:?}, so their times only show shares of that event."
            );
            self.builder.notes.warn(sentence);
        }
        self.chosen = Some((best.event.clone(), rate));
        trial.iter().try_for_each(|sample| self.keep(sample))
    }

    pub fn finish(mut self) -> Result<Builder<'a>> {
        self.choose()?;
        let Some((event, _)) = self.chosen else {
            return Err(Error::unsupported(
                "it holds no samples; record for longer, or with a higher -F",
            ));
        };
        self.flames.finish(&mut self.builder, event.name())?;
        if self.lost > 0 {
            let Builder { notes, run, .. } = &mut self.builder;
            notes.lack(format_args!(
                "perf lost {} records; record with a larger -m or a lower -F.",
                self.lost
            ));
            run.dropped_events = run.dropped_events.saturating_add(self.lost);
        }
        self.builder.notes.read("sample", self.read);
        self.builder.run.stated_abilities = Some(Abilities::default());
        Ok(self.builder)
    }
}
