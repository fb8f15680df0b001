//! Jumpshot's logs: CLOG and CLOG2, which MPE records, and SLOG2, which they are converted to.
//!
//! All three may name their states only at the end, so they are not read in one go.

mod calls;
mod clog;
mod colours;
mod info;
mod places;
mod slog2;

use tempfile::NamedTempFile;
use weftline_model::{Region, Time};

use crate::{Builder, Format, Job, Result, Source, tau};

pub(crate) const FORMAT: Format =
    Format::new("a Jumpshot log", |head| slog2::recognises(head) || clog::recognises(head), read);

const NO_TIME: &str = "record with an impossible time";

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let (path, mut builder) = (source.path().to_owned(), Builder::new(job)?);
    let read = if slog2::recognises(source.head()) { slog2::read } else { clog::read };
    let format = read(&source.into_file()?, &path, &mut builder, job.progress)?;
    builder.finish(format)
}

/// A builder's time for a log's seconds, unless they are past the year 2100 or no number.
#[inline]
fn time(seconds: f64) -> Option<Time> {
    (seconds.abs() < 4e9).then(|| weftline_build::signed((seconds * 1e9).round() as i64))
}

/// The region of a state. If it is an MPI call, `number` is MPE's for it.
fn region(name: &str, number: i32, colour: Option<u32>) -> Region {
    let region = match calls::spelt_out(name, number) {
        Some(call) => Region { name: name.to_owned(), ..Region::named(&call) },
        // TAU's traces are converted to SLOG2 too.
        None => tau::region(name),
    };
    Region { colour, ..region }
}
