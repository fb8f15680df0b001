//! Facts about a whole recording.

use crate::{Misuse, Time, rows};

rows! {
    /// What was recorded, and how well.
    pub struct Run {
        /// The command and its arguments.
        pub command: Vec<String>,
        /// The batch job's id.
        pub job: Option<String>,
        /// Whether only statistics were kept, and nothing that happens in time.
        pub profile: bool,
        /// When it began, in nanoseconds since 1970.
        pub started_unix_ns: u64,
        /// The time of the last thing in the trace.
        pub duration: Time,
        /// False where a process ended without closing its recording, or a file was cut short.
        pub complete: bool,
        /// Every enter, leave and other record.
        pub events: u64,
        /// Events that happened but are not in the trace.
        pub dropped_events: u64,
        /// How often its tasks broke the rules.
        pub misuse: Misuse,
        /// What a reader should know before trusting the trace, as sentences.
        pub warnings: Vec<String>,
    }
}
