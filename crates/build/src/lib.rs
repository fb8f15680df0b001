//! Builds traces. Whatever must be derived from several threads' events is derived here, once, for
//! recordings and for other tools' files alike.
//!
//! | Part | Takes | Makes |
//! |---|---|---|
//! | [`messages`] | Sends and receives | Links, by MPI's rule of order |
//! | [`flows`] | Steps that share an id | Links |
//! | [`collectives`] | Each member's part | Syncs |
//! | [`tasks`] | What each thread saw of tasks and joins | Tasks, their links, and the syncs that await them |
//! | [`Flames`] | Samples | Spans, for a source that has none |
//! | [`counters`] | Values | Counters |
//! | [`clocks`] | Causes and their effects | Each host's correction |
//!
//! A source whose threads' events are in order writes them straight to the store's timelines, and
//! uses these parts by itself. Any other gives its events, in any order, to a [`Builder`]:
//!
//! ```
//! use weftline_build::{Arguments, Builder, Job};
//! use weftline_model::{Process, Region, Role, Track};
//!
//! let folder = std::env::temp_dir();
//! let job = Job::new(&folder, &());
//! let mut builder = Builder::new(&job)?;
//! let process = builder.add_process(Process::default())?;
//! let track = builder.add_track(Track { process, ..Track::default() })?;
//! let solve = builder.tag(Region::new("solve", Role::Compute), None)?;
//! builder.span(track, solve, (1000, 1250), Arguments::NONE)?;
//! let trace = weftline_store::Trace::open(builder.finish("an example")?.path())?;
//! assert_eq!(trace.run().duration, 250);
//! # Ok::<(), weftline_build::Error>(())
//! ```

mod builder;
pub mod clocks;
pub mod collectives;
pub mod counters;
mod error;
mod flames;
pub mod flows;
mod job;
pub mod limits;
pub mod link_coding;
pub mod messages;
mod notes;
mod placement;
pub mod tasks;

pub use builder::{Arguments, AsyncId, Builder, signed};
pub use error::{Error, Result};
pub use flames::Flames;
pub use job::{Identity, Inputs, Job, Progress, identity, lock, ticker};
pub use notes::{Notes, count_kind};
pub use placement::Placement;
