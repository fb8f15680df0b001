//! Holds the syncs and tasks that a source states whole, until their tracks have their places.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use weftline_model::{Point, Sync, Task, Time};
use weftline_store::TraceWriter;

use crate::{Placement, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Item {
    Sync(Sync),
    Task(Task),
}

/// They stay in their order, in a file that is made for the first.
#[derive(Default)]
pub struct Stated(Option<BufWriter<File>>, u64);

impl Stated {
    pub fn push(&mut self, item: &Item, folder: &Path) -> Result<()> {
        let file = match &mut self.0 {
            Some(file) => file,
            none => none.insert(BufWriter::new(tempfile::tempfile_in(folder)?)),
        };
        self.1 += 1;
        Ok(file.write_all(&postcard::to_stdvec(item).map_err(io::Error::other)?)?)
    }

    pub fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let Some(file) = self.0 else { return Ok(()) };
        let mut file = file.into_inner().map_err(io::Error::from)?;
        file.rewind()?;
        let mut file = BufReader::new(file);
        let place = |track: &mut _, times: &mut [&mut Time]| {
            let row = placement.track(*track);
            times.iter_mut().for_each(|time| **time = row.time(**time));
            *track = row.id;
        };
        for _ in 0..self.1 {
            match postcard::from_io((&mut file, &mut [])).map_err(io::Error::other)?.0 {
                Item::Sync(mut sync) => {
                    sync.root = sync.root.map(|root| placement.process(root).id);
                    for it in &mut sync.members {
                        place(&mut it.track, &mut [&mut it.arrived, &mut it.left]);
                    }
                    writer.add_sync(&sync)?;
                }
                Item::Task(mut task) => {
                    for Point { track, time } in
                        [&mut task.created].into_iter().chain(&mut task.finished)
                    {
                        place(track, &mut [time]);
                    }
                    for it in &mut task.runs {
                        place(&mut it.track, &mut [&mut it.eligible, &mut it.start, &mut it.end]);
                    }
                    writer.add_task(&task)?;
                }
            }
        }
        Ok(())
    }
}
