//! Reads the supplement of an archive that we wrote.

use weftline_model::Run;
use weftline_store::TraceWriter;

use super::clock::Timer;
use super::places::Places;
use crate::lines::Lines;
use crate::supplement::{self, Restored};
use crate::{Notes, Result, Source, limits};

pub fn read(
    source: Source,
    (places, timer): (&Places, Timer),
    writer: &mut TraceWriter,
    run: &mut Run,
    notes: &mut Notes,
) -> Result<()> {
    let mut reader = supplement::Reader::default();
    let mut lines = Lines::of_unix(source, limits::RECORD);
    while lines.advance()? {
        let location = supplement::key_of(lines.bytes()).and_then(|id| places.locations.get(&id));
        let place =
            location.filter(|(_, is_track)| *is_track).map(|(it, _)| (it.process, it.track));
        match reader.read(lines.bytes(), &mut writer.definitions, place, |time| timer.time(time)) {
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
    }
    Ok(())
}
