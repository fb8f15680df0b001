//! Divides threads' lives into work, waits, I/O, sleeps, time with no processor, and the rest.
//!
//! The spans give the waits, the I/O and the sleeps. What is left is divided by the scheduler's counts,
//! which say for how long a thread ran and was ready to over its whole life. Where its switches were
//! recorded, they say how much of its time with no processor lay outside the waits.

use serde::{Deserialize, Serialize};
use weftline_model::{Category, Region, Role, Track};
use weftline_store::Profile;

/// Where the time of some threads went. The parts add up to their lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadTime {
    /// Running outside all of the below.
    pub work_ns: u64,
    /// Waiting for another thread, process or device, spinning included.
    pub wait_ns: u64,
    /// Reading and writing.
    pub io_ns: u64,
    /// Sleeping, or polling until the time ran out.
    pub sleep_ns: u64,
    /// Ready to work, with no processor.
    pub preempted_ns: u64,
    /// Off the processor for no known reason, or not known to have been on it.
    pub unknown_ns: u64,
}

/// One of the parts of a [`ThreadTime`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields of `ThreadTime` say what each is")]
pub enum Part {
    Work,
    Wait,
    Io,
    Sleep,
    Preempted,
    Unknown,
}

impl Part {
    /// That of a region's exclusive time, if its spans alone tell.
    pub fn of(region: &Region) -> Option<Self> {
        match region.role {
            Role::Io => Some(Self::Io),
            Role::Sleep => Some(Self::Sleep),
            _ => (!region.is_work()).then_some(Self::Wait),
        }
    }

    /// Its name for programs to read.
    pub fn key(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Wait => "wait",
            Self::Io => "io",
            Self::Sleep => "sleep",
            Self::Preempted => "preempted",
            Self::Unknown => "unknown",
        }
    }

    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Wait => "waiting",
            Self::Io => "I/O",
            Self::Sleep => "sleep",
            Self::Preempted => "no processor",
            Self::Unknown => "unknown",
        }
    }
}

impl ThreadTime {
    /// That of a thread in a stretch of its life that is so long, and that has this profile.
    pub fn of(track: &Track, length: u64, profile: &Profile, regions: &[Region]) -> Self {
        let (mut time, mut in_spans, mut spinning) = (Self::default(), 0u64, 0u64);
        for (region, totals) in &profile.regions {
            let region @ Region { category, .. } = &regions[region.index()];
            in_spans = in_spans.saturating_add(totals.exclusive);
            let part = match Part::of(region) {
                Some(Part::Io) => &mut time.io_ns,
                Some(Part::Sleep) => &mut time.sleep_ns,
                Some(_) => &mut time.wait_ns,
                None => continue,
            };
            *part = part.saturating_add(totals.exclusive);
            // MPI spins, so its waits are part of the running time and explain no blocking.
            let spins = matches!(
                category,
                Category::Message
                    | Category::Completion
                    | Category::Collective
                    | Category::OneSided
            );
            spinning = spinning.saturating_add(u64::from(spins) * totals.exclusive);
        }
        if track.kind.idles() {
            time.wait_ns = time.wait_ns.saturating_add(length.saturating_sub(in_spans));
        }
        let mut rest = length.saturating_sub(time.total());
        let is_whole_life = length >= track.end.saturating_sub(track.start);
        if let Some(counts) = track.processor_time.filter(|_| is_whole_life) {
            let slept = counts.slept_ns.min(rest);
            (time.sleep_ns, rest) = (time.sleep_ns + slept, rest - slept);
            let running = counts.running_ns.saturating_sub(counts.io_ns);
            let awake = running.saturating_add(counts.ready_ns).saturating_sub(counts.setup_ns);
            let awake_in_rest = awake.saturating_sub(spinning).min(rest);
            // A thread that spins loses its processor as often as one that works.
            let share = awake_in_rest as f64 / awake_in_rest.saturating_add(spinning).max(1) as f64;
            let estimate = awake_in_rest.saturating_sub((running as f64 * share).round() as u64);
            time.preempted_ns = counts.preempted_ns.unwrap_or(estimate).min(awake_in_rest);
            time.work_ns = running.min(awake_in_rest - time.preempted_ns);
        }
        time.unknown_ns = rest - time.work_ns - time.preempted_ns;
        time
    }

    /// Each part's time.
    pub fn by_part(&self) -> [(Part, u64); 6] {
        [
            (Part::Work, self.work_ns),
            (Part::Wait, self.wait_ns),
            (Part::Io, self.io_ns),
            (Part::Sleep, self.sleep_ns),
            (Part::Preempted, self.preempted_ns),
            (Part::Unknown, self.unknown_ns),
        ]
    }

    /// Each part with its name in a sentence.
    pub fn parts(&self) -> [(&'static str, u64); 6] {
        self.by_part().map(|(part, time)| (part.name(), time))
    }

    /// The sum of the parts.
    pub fn total(&self) -> u64 {
        self.parts().iter().fold(0, |sum, part| sum.saturating_add(part.1))
    }

    /// That of both.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            work_ns: self.work_ns.saturating_add(other.work_ns),
            wait_ns: self.wait_ns.saturating_add(other.wait_ns),
            io_ns: self.io_ns.saturating_add(other.io_ns),
            sleep_ns: self.sleep_ns.saturating_add(other.sleep_ns),
            preempted_ns: self.preempted_ns.saturating_add(other.preempted_ns),
            unknown_ns: self.unknown_ns.saturating_add(other.unknown_ns),
        }
    }
}
