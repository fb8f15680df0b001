//! Chrome's trace JSON.
//!
//! One thread cuts the file into batches of events, whose fields are places in the batch's bytes.
//! Another gives them their meaning.

mod dialects;
mod event;
mod intake;
mod json;
mod names;
mod places;
mod scan;
mod strays;
mod time;
mod write;

use std::sync::mpsc;
use std::thread;

use tempfile::NamedTempFile;

use self::intake::Intake;
pub(crate) use self::write::is_own;
pub use self::write::write;
use crate::{Builder, Format, Job, Result, Source};

/// How to know it, and how to read it.
pub const FORMAT: Format =
    Format { name: NAME, add: Some(add), recognises, read, read_folder: None };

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
    source.head().contains(&b'{')
        && !matches!(scan::scan(source, |_| None), Err(crate::Error::Unknown(_)))
}

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    add(source, Builder::new(job)?, job)?.0.finish(NAME)
}

fn add<'a>(source: Source, builder: Builder<'a>, _: &Job) -> Result<(Builder<'a>, Option<u32>)> {
    let mut intake = Intake::new(builder, is_own(source.head()));
    let (full, to_take) = mpsc::sync_channel(1);
    let (empty, to_fill) = mpsc::channel();
    let outline = thread::scope(|scope| {
        let intake = &mut intake;
        let taker = scope.spawn(move || {
            to_take.into_iter().try_for_each(|batch| {
                intake.take(&batch)?;
                // The scanner may be done, and need none back.
                let _ = empty.send(batch);
                Result::Ok(())
            })
        });
        let swap =
            move |batch| full.send(batch).ok().map(|()| to_fill.try_recv().unwrap_or_default());
        let outline = scan::scan(source, swap);
        taker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        outline
    })?;
    intake.finish(outline)
}
