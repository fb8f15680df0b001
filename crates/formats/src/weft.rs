//! Weftline's own file, where it cannot be mapped as it is: gzipped, in a pipe, or cut short.

use std::io;

use tempfile::NamedTempFile;
use weftline_store::{Error, MAGIC, Salvaged, Trace};

use crate::{Format, Job, Result, Source};

pub(crate) const FORMAT: Format =
    Format::new("a Weftline trace", |head| head.starts_with(MAGIC), read);

fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let path = source.path().to_owned();
    let mut file = source.into_file()?;
    match Trace::from_file(&file) {
        Err(Error::CutShort) => {
            job.progress.begin("saving what is whole", 0);
            let Salvaged { writer, mut run, end } = weftline_store::salvage(&file, job.folder)?;
            run.warnings.push(format!(
                "{} is cut short after byte {end}; threads and messages may be missing, wholly or in part.",
                path.display()
            ));
            Ok(writer.finish(run)?)
        }
        Err(error) => Err(error.into()),
        Ok(trace) => {
            let mut copy = weftline_store::partial_file(job.folder)?;
            io::copy(&mut file, copy.as_file_mut())?;
            if trace.holds_secrets()? {
                return Ok(weftline_store::rewrite(copy.path(), job.folder)?);
            }
            Ok(copy)
        }
    }
}
