//! Facts about a whole recording.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Misuse, Places, Region, Role, Time, rows};

rows! {
    /// What was recorded, and how well.
    pub struct Run {
        /// The command and its arguments.
        pub command: Vec<String>,
        /// The batch job's id.
        pub job: Option<String>,
        /// Whether only statistics were kept, and nothing that happens in time.
        pub profile: bool,
        /// Whether the trace has the totals of its locks and files.
        pub has_resources: bool,
        /// When it began, in nanoseconds since 1970.
        pub started_unix_ns: u64,
        /// The time of the last thing in the trace.
        pub duration: Time,
        /// How long the command took, with what it did before and after the trace, if `run` saw that.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub command_ns: Option<u64>,
        /// False where a process ended without closing its recording, anything was dropped, or a
        /// file was cut short.
        pub complete: bool,
        /// Every enter, leave and other record.
        pub events: u64,
        /// Events that happened but are not in the trace.
        pub dropped_events: u64,
        /// How many MPI ranks left no recording.
        pub missing_ranks: u64,
        /// How often its tasks broke the rules.
        pub misuse: Misuse,
        /// What a reader should know before trusting the trace, as sentences.
        pub warnings: Vec<String>,
        /// Why some waits may look like work, as sentences.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
        pub unseen_waits: Vec<String>,
        /// The other tool's file that it was read from.
        pub source: Option<Origin>,
        /// What its source can tell, if that says so. [`Run::abilities`] always knows.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub stated_abilities: Option<Abilities>,
        /// How its call stacks were sampled, if `run` did that.
        pub sampling: Option<Sampling>,
        /// Its places, if its language has them.
        pub places: Option<Places>,
        /// The text of each scope that chose its events.
        pub scopes: Vec<String>,
    }

    /// What a trace's source can tell. What it cannot is unknown, and is never shown as zero.
    #[derive(Copy)]
    pub struct Abilities {
        /// Whether it records any of its threads' waits. If not, a stretch with no span may be one.
        pub waits: bool,
        /// Whether it counts how often a region was entered.
        pub calls: bool,
        /// Whether it has the lengths of single spans.
        pub lengths: bool,
    }

    /// How the threads were sampled.
    pub struct Sampling {
        /// What interrupted the threads: `cycles`, `cpu-clock` or `timer`.
        pub clocks: BTreeSet<String>,
        /// How many samples the trace has.
        pub samples: u64,
        /// How many more were lost, or could not be read.
        pub missed: u64,
        /// The time of running that the samples stand for.
        pub cpu_ns: u64,
        /// The GNU build id of each module in a stack, in hexadecimal, by its path.
        pub build_ids: BTreeMap<String, String>,
    }

    /// What became of the records of another tool's file. Each list counts them by kind.
    pub struct Origin {
        /// Such as `OTF2`.
        pub format: String,
        /// All that were read, under the format's own names.
        pub records: BTreeMap<String, u64>,
        /// What is not in the trace.
        pub skipped: BTreeMap<String, u64>,
        /// What broke the format's rules, and is in the trace as it was most likely meant.
        pub repaired: BTreeMap<String, u64>,
    }
}

impl Run {
    /// What its source can tell. Of another tool that does not say, its `regions` are the evidence.
    pub fn abilities(&self, regions: &[Region]) -> Abilities {
        let format = self.source.as_ref().map(|source| source.format.as_str());
        let has_waits = || regions.iter().any(|it| it.waits && it.role != Role::DeviceSync);
        self.stated_abilities.unwrap_or_else(|| Abilities {
            waits: format.is_none() || has_waits(),
            calls: format != Some("pprof"),
            lengths: format.is_none() || !self.profile,
        })
    }
}

impl Sampling {
    /// The samples really taken in a second of a thread's running.
    pub fn hertz(&self) -> f64 {
        self.samples as f64 * 1e9 / self.cpu_ns.max(1) as f64
    }
}
