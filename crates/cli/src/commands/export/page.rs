//! `weftline export --to html`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use weftline_formats::Progress;
use weftline_page::{Archive, Archived};
use weftline_query::SourceRoots;

use crate::destination::{self, Encoding, Out, Source};
use crate::progress::Bar;
use crate::selection::Chosen;
use crate::terminal::say;
use crate::{traces, units};

/// This many make a file of a few megabytes, which mail takes.
const USUAL_EVENTS: u64 = 300_000;
/// A browser holds no longer text than these make.
pub const MOST_EVENTS: u64 = 3_000_000;

pub fn export(
    chosen: Chosen,
    output: Option<&Path>,
    roots: &[PathBuf],
    max_events: Option<u64>,
) -> Result<()> {
    let Chosen { path, trace, filter, inputs } = chosen;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (sources, max_events) = (SourceRoots::new(roots)?, max_events.unwrap_or(USUAL_EVENTS));
    let (run, bar, mut archived) = (trace.run().clone(), Bar::start(), None);
    bar.begin("reading", run.events);
    let archive = Archive {
        name,
        filter: &filter,
        sources,
        max_events,
        progress: &|events| bar.advance(events),
    };
    let write = |out: Out| {
        archived = Some(archive.write(trace, out)?);
        Ok(())
    };
    let source = Source { inputs: &inputs, command: &run.command };
    destination::file(output, Encoding { is_text: true, may_gzip: true }, &source, write)?;
    drop(bar);
    traces::warn_of(&run);
    if let Some(Archived { events, coarse: Some(least) }) = archived {
        say!(
            "{} events are more than {}, so the page keeps spans shorter than {} only as a mix; \
             --start, --end, --processes or --max-events keep more detail",
            units::count(events),
            units::count(max_events),
            units::time(least)
        );
    }
    Ok(())
}
