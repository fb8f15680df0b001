//! The vocabulary that every source of traces is translated into, and that every view and
//! analysis is written against. This crate does no I/O.
//!
//! With the `serde` feature, field and variant names are those of the tables in a `.weft` file:
//! never rename one, and give every new field a default.

#![forbid(unsafe_code)]

mod activity;
mod clock;
mod code;
mod id;
mod journey;
mod link;
pub mod mpi;
mod place;
mod role;
mod run;
pub mod secrets;
pub mod settings;
mod statistics;
mod task;
mod tuning;
mod wait;

pub use activity::{Argument, Counter, CounterValue, Instant, Sample, Span, Value};
pub use clock::Correction;
pub use code::{Category, Label, Node, Region, Site, Stack};
pub use id::{
    CommunicatorId, CounterId, HostId, KeyId, LabelId, ProcessId, RegionId, SiteId, StackId,
    TaskId, TrackId,
};
pub use journey::{Activity, Move, MoveKind, Payload, Places, Wait};
pub use link::{
    Arrival, Awaited, Awaiting, Communicator, Group, Link, LinkKind, Point, Sync, SyncKind,
};
pub use place::{Alignment, Host, Process, ProcessorTime, Track, TrackKind};
pub use role::Role;
pub use run::{Abilities, Origin, Run, Sampling};
pub use statistics::CounterStatistics;
pub use task::{Ending, Misuse, Task, TaskRun, TaskState};
pub use tuning::{Knob, Net, Tuning};
pub use wait::{Dependency, Reason, Resource, ResourceKind, ResourceUse};

/// Nanoseconds since the trace began.
pub type Time = u64;

/// Declares an enum whose variants have fixed one-byte codes and fixed names.
macro_rules! coded_enum {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $variant:ident = $code:literal, $text:literal;)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[repr(u8)]
        pub enum $name {
            $($(#[$doc])* #[cfg_attr(feature = "serde", serde(rename = $text))] $variant = $code,)*
            /// One that a later version wrote and this one does not know.
            #[cfg_attr(feature = "serde", serde(rename = "other", other))]
            Other = 255,
        }

        impl $name {
            /// The variant that `variant as u8` stood for.
            pub fn from_code(code: u8) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::Other,
                }
            }

            /// The variant that has this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The name in JSON and in text.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other => "other",
                }
            }
        }
    };
}
pub(crate) use coded_enum;

/// Declares structs that are stored as rows of a table.
macro_rules! rows {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
        $item
    )*};
}
pub(crate) use rows;

/// A text file's bytes without the byte-order mark that some editors put first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

#[cfg(feature = "serde")]
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
