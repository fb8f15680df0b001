//! Reads the supplement of an archive that we wrote.

use std::io::BufRead;
use std::path::Path;

use weftline_model::Run;
use weftline_store::TraceWriter;

use super::clock::Timer;
use super::places::Places;
use crate::supplement::{self, Restored};
use crate::{Job, Notes, Result, Source, limits};

/// False if there is none.
pub fn read(
    path: &Path,
    job: &Job,
    (places, timer): (&Places, Timer),
    (writer, run): (&mut TraceWriter, &mut Run),
    notes: &mut Notes,
) -> Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let (mut source, mut reader, mut line) =
        (Source::open(path, job)?, supplement::Reader::default(), Vec::new());
    while std::io::Read::take(&mut source, limits::RECORD).read_until(b'\n', &mut line)? > 0 {
        let location = supplement::key_of(&line).and_then(|id| places.locations.get(&id));
        let place =
            location.filter(|(_, is_track)| *is_track).map(|(it, _)| (it.process, it.track));
        match reader.read(&line, &mut writer.definitions, place, |time| timer.time(time)) {
            None => notes.skip(supplement::UNUSABLE, 1),
            Some(Restored::Nothing) => {}
            Some(Restored::Run(_, facts)) => facts.state(run),
            Some(Restored::Track(id, row)) => {
                Restored::describe(&mut writer.definitions.tracks[id.index()], &row)
            }
            Some(Restored::Sync(sync)) => writer.add_sync(&sync)?,
            Some(Restored::Task(task)) => writer.add_task(&task)?,
            Some(Restored::Link(link)) => writer.add_link(&link)?,
        }
        line.clear();
    }
    Ok(true)
}
