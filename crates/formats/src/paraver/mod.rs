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

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use self::header::Header;
use self::labels::{Labels, Rows};
use self::records::Reader;
use crate::lines::Lines;
use crate::{Builder, Error, Format, Job, Result, Source};

/// How to know it, and how to read it.
pub const FORMAT: Format = Format {
    name: "Paraver",
    recognises: |head| head.starts_with(b"#Paraver"),
    read,
    read_folder: Some(read_folder),
    add: None,
};

/// The file with another ending that lies beside the records, gzipped or not.
fn beside<'a>(records: &Path, ending: &str, job: &'a Job<'a>) -> Result<Option<Lines<'a>>> {
    let is_packed = records.extension().is_some_and(|it| it == "gz");
    let plain = if is_packed { records.with_extension("") } else { records.to_owned() };
    let paths = [plain.with_extension(ending), plain.with_extension(format!("{ending}.gz"))];
    let path = paths.into_iter().find(|path| path.is_file());
    path.map(|path| Ok(Lines::new(Source::open(&path, job)?))).transpose()
}

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let (path, mut lines) = (source.path().to_owned(), Lines::new(source));
    let header = lines.next()?.and_then(|line| Header::parse(&String::from_utf8_lossy(line)));
    let header = header.ok_or_else(|| Error::damaged("its first line is no Paraver header"))?;
    let mut builder = Builder::new(job)?;
    let labels = beside(&path, "pcf", job)?.map(Labels::read).transpose()?.unwrap_or_else(|| {
        builder.notes.warn(
            "No .pcf file lies beside the trace, so its calls and counters have numbers for names.",
        );
        Labels::absent()
    });
    let rows = beside(&path, "row", job)?.map(Rows::read).transpose()?.unwrap_or_default();
    let mut reader = Reader::new(builder, &header, &labels, rows)?;
    while let Some(line) = lines.next()? {
        reader.record(line)?;
    }
    let mut builder = reader.finish()?;
    let reached = builder.extent().map_or(0, |(_, end)| end);
    // A trace that Paraver has filtered may end a little early.
    let slack = if lines.is_ended { header.length / 100 } else { 0 };
    if reached < header.length - slack {
        builder.notes.cut(&path, format_args!("line {}", lines.number));
    }
    builder.finish(FORMAT.name)
}

fn read_folder(folder: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    let paths = fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<Vec<PathBuf>>>()?;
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
