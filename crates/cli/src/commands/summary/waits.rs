//! Where the threads' time went, and the locks and files that it went to.

use std::io::{self, Write};

use itertools::Itertools;
use weftline_analysis::{Resources, ThreadTime};
use weftline_model::ResourceKind;

use crate::terminal::{FEW_ROWS, cut_list, name, printable};
use crate::units::{count, share, size, time};

/// A longer path loses its beginning.
const PATH_WIDTH: usize = 49;

/// Prints nothing where no time is known to be work, as in another tool's trace.
pub fn thread_time(split: &ThreadTime, out: &mut impl Write) -> io::Result<()> {
    if split.work_ns == 0 {
        return Ok(());
    }
    let parts = split.parts().into_iter().filter(|part| part.1 >= split.total().div_ceil(2000));
    let mut parts = parts.map(|(what, part)| format!("{what} {}", share(part, split.total())));
    writeln!(out, "The threads' {}: {}", time(split.total()), parts.join(", "))
}

pub fn resources(Resources { files, locks }: &Resources, out: &mut impl Write) -> io::Result<()> {
    let is_several = locks.iter().flatten().map(|row| row.process).all_equal_value().is_err();
    // Locks come first, since idle threads wait long for the others with no harm.
    let rows =
        locks.iter().flatten().sorted_by_key(|row| row.kind != ResourceKind::Lock).map(|row| {
            let what = format!(
                "{} {}",
                row.kind.name(),
                if row.name.is_empty() { "(others)" } else { &row.name }
            );
            let owner =
                if is_several { format!(" in process {}", row.process) } else { String::new() };
            vec![name(&what) + &owner, count(row.waits), time(row.ns)]
        });
    cut_list(out, "Locks and signals", &["waited for", "waits", "time"], rows, FEW_ROWS)?;
    let rows = files.as_deref().unwrap_or_default().iter().map(|row| {
        let path = Vec::from_iter(printable(&row.path).chars());
        let path = match path.len().checked_sub(PATH_WIDTH) {
            Some(excess @ 1..) => format!("…{}", String::from_iter(&path[excess + 1..])),
            _ if path.is_empty() => "(others)".to_owned(),
            _ => String::from_iter(path),
        };
        vec![path, size(row.read_bytes), size(row.written_bytes), count(row.calls), time(row.ns)]
    });
    cut_list(out, "Files", &["file", "read", "written", "calls", "time"], rows, FEW_ROWS)
}
