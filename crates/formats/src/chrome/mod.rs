//! Chrome's trace JSON.
//!
//! One thread cuts the file into batches of events, whose fields are places in the batch's bytes.
//! Another gives them their meaning.

mod autograd;
mod dialects;
mod edges;
mod event;
mod gloo;
mod intake;
mod json;
mod names;
mod places;
mod scan;
mod strays;
mod time;
mod write;

use std::sync::mpsc;

use tempfile::NamedTempFile;

use self::event::Batch;
use self::intake::Intake;
use self::scan::Outline;
pub(crate) use self::write::is_own;
pub use self::write::write;
use crate::{Builder, Error, Format, Job, Result, Source};

pub(crate) const FORMAT: Format = Format { add: Some(add), ..Format::new(NAME, recognises, read) };

pub(crate) const NAME: &str = "Chrome JSON";
/// The name of the metadata events that hold the supplement.
const SUPPLEMENT: &str = "weftline";
/// Begins the category of a flow that stands for a link which is no message.
const LINK_PREFIX: &str = "weftline.";

fn recognises(head: &[u8]) -> bool {
    let mut letters = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (letters.next(), letters.next()),
        (Some(b'['), None | Some(b'{' | b']' | b',')) | (Some(b'{'), Some(b'"' | b'}'))
    )
}

/// Whether a file of JSON shows any sign of being a trace.
pub(crate) fn holds_events(path: &std::path::Path, job: &Job) -> bool {
    let quiet = Job::new(job.folder, &());
    let Ok(source) = Source::open(path, &quiet) else { return true };
    // The first batch of events settles it.
    let stop = |_| Err(Error::unsupported("one batch is enough"));
    source.head().contains(&b'{') && !matches!(scan::scan(source, stop), Err(Error::Unknown(_)))
}

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    add(source, Builder::new(job)?, job)?.0.finish(NAME)
}

fn add<'a>(source: Source, builder: Builder<'a>, _: &Job) -> Result<(Builder<'a>, Option<u32>)> {
    let mut intake = Intake::new(builder, is_own(source.head()));
    let ((empty, to_fill), mut outline) = (mpsc::channel(), Outline::default());
    let found = &mut outline;
    let scan = move |hand_over: &mut dyn FnMut(Batch) -> weftline_store::Result<()>| {
        let swap = |batch| Ok(hand_over(batch).map(|()| to_fill.try_recv().unwrap_or_default())?);
        Ok(scan::scan(source, swap).map(|outline| *found = outline)?)
    };
    weftline_store::pipeline(1, scan, |batch| {
        intake.take(&batch)?;
        // The scanner may be done, and need none back.
        let _ = empty.send(batch);
        Ok(())
    })?;
    intake.finish(outline)
}
