//! Paraver's traces, which Extrae writes: records in `NAME.prv`, the names of states and events in
//! `NAME.pcf`, and those of nodes and threads in `NAME.row`.
//!
//! ```text
//! #Paraver (date):length_ns:nodes(cpus,…):applications:tasks(threads:node,…),communicators
//! c:application:communicator:size:task:…
//! 1:cpu:application:task:thread:begin:end:state
//! 2:cpu:application:task:thread:time:type:value:type:value…
//! 3:SENDER:called:sent:RECEIVER:called:received:size:tag
//! ```

mod header;
mod labels;
mod meanings;
mod records;

use std::path::Path;

use tempfile::NamedTempFile;

use self::header::Header;
use self::labels::{Labels, Rows};
use self::records::Reader;
use crate::lines::Lines;
use crate::{Builder, Error, Format, Job, Result, Source, files};

pub(crate) const FORMAT: Format = Format {
    read_folder: Some(read_folder),
    ..Format::new("Paraver", |head| head.starts_with(b"#Paraver"), read)
};

/// The file with another ending that lies beside the records, gzipped or not.
fn beside<'a>(records: &Path, ending: &str, job: &'a Job<'a>) -> Result<Option<Lines<'a>>> {
    let path = files::stored(&files::stem(records), ending);
    path.is_file().then(|| Ok(Lines::new(Source::open(&path, job)?))).transpose()
}

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let (path, mut lines) = (source.path().to_owned(), Lines::new(source));
    let header = lines.advance()?.then(|| Header::parse(&lines.text())).flatten();
    let header = header.ok_or_else(|| Error::damaged("its first line is no Paraver header"))?;
    let mut builder = Builder::new(job)?;
    let labels = beside(&path, "pcf", job)?.map(Labels::read).transpose()?.unwrap_or_else(|| {
        builder.notes.warn(
            "No .pcf file lies beside the trace, so its calls and counters have numbers for names.",
        );
        Labels::default()
    });
    let rows = beside(&path, "row", job)?.map(Rows::read).transpose()?.unwrap_or_default();
    let mut reader = Reader::new(builder, &header, &labels, rows)?;
    while lines.advance()? {
        reader.record(lines.bytes())?;
    }
    let mut builder = reader.finish()?;
    let reached = builder.extent().map_or(0, |(_, end)| end);
    // A trace that Paraver has filtered may end a little early.
    let slack = if lines.is_ended { header.length / 100 } else { 0 };
    if reached < header.length - slack {
        lines.tell_cut(&mut builder.notes);
    }
    builder.finish(FORMAT.name)
}

fn read_folder(folder: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    let paths = files::entries(folder)?;
    let is_named =
        |path: &Path| [".prv", ".prv.gz"].iter().any(|it| path.to_string_lossy().ends_with(it));
    match &Vec::from_iter(paths.into_iter().filter(|path| is_named(path) && path.is_file()))[..] {
        [] => Ok(None),
        [path] => crate::import(path, job).map(Some),
        all => Err(Error::unsupported(format_args!(
            "it holds {} Paraver traces; name one .prv file",
            all.len()
        ))),
    }
}
