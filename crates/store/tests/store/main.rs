//! Writes traces through the public interface, and checks every query against a brute-force
//! answer worked out from what went in.

mod damage;
mod links;
mod model;
mod tasks;
mod timeline;

use std::io::Read;

use weftline_model::{Correction, Host, HostId, Process, ProcessId, Region, Run, Time, Track};
use weftline_store::{Trace, TraceWriter};

/// A writer with one process and one track on each host, whose clocks are behind by `offsets`.
fn writer(offsets: &[Time]) -> TraceWriter {
    let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
    for (row, &offset) in (0..).zip(offsets) {
        let correction = Correction { knots: Vec::from_iter((offset > 0).then_some((0, offset))) };
        let tables = &mut writer.definitions;
        tables.hosts.push(Host { name: format!("host {row}"), correction, alignment: None });
        tables.processes.push(Process {
            host: HostId(row),
            number: row,
            world: Some(0),
            ..Process::default()
        });
        tables.tracks.push(Track { process: ProcessId(row), ..Track::default() });
    }
    writer
}

fn region(name: &str, line: u32) -> Region {
    Region { name: name.into(), line, ..Region::default() }
}

fn bytes(writer: TraceWriter) -> Vec<u8> {
    let mut bytes = Vec::new();
    writer.finish(Run::default()).unwrap().reopen().unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

fn open(bytes: &[u8]) -> weftline_store::Result<Trace> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Trace::open(file.path())
}

fn reopen(writer: TraceWriter) -> Trace {
    open(&bytes(writer)).unwrap()
}

/// What a scan visits.
fn collect<T>(
    scan: impl FnOnce(&mut dyn FnMut(T) -> weftline_store::Result<()>) -> weftline_store::Result<()>,
) -> weftline_store::Result<Vec<T>> {
    let mut items = Vec::new();
    scan(&mut |item| {
        items.push(item);
        Ok(())
    })?;
    Ok(items)
}

/// Long inputs from a short seed.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 24) % limit
    }

    /// Mostly short, sometimes none, and now and then very long.
    fn gap(&mut self) -> Time {
        let limit = [1, 20, 20, 300, 300, 5000][self.below(6) as usize];
        if self.below(2000) == 0 { self.below(5_000_000) } else { self.below(limit) }
    }
}
