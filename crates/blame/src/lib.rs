//! Charges samples to variables and their fields.
//!
//! ```text
//! binary ─┬▶ kept IR ─▶ flow ─▶ program (cached) ─▶ attribution ─┬▶ report
//!         └▶ machine code and DWARF ─▶ access ─▶ touches ────────┘
//! ```
//!
//! A variable's *access* is the share of samples that wait to read or write its memory.
//! Its *blame set* is the union of the backward slices of all writes to it, and its blame
//! the share of samples in that set. `docs/reference/blame.md` has the definition and the limits.

#![forbid(unsafe_code)]

mod access;
mod attribution;
mod binaries;
mod buffers;
pub mod chapel;
mod count;
mod flow;
mod ir;
pub mod kept;
mod program;
mod report;
mod sets;
mod touches;

pub use self::buffers::Buffer;
pub use self::count::{Counted, Counting, Unit};
pub use self::report::{Blamer, Focus, Line, Report, Spread, Variable, Weighed};
pub use self::touches::Toucher;

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// The numbers in order, each once.
fn sorted(numbers: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
