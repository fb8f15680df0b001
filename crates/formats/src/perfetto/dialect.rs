//! The names under which we write what Perfetto has no field for, and by which we read it back.

use weftline_model::Process;

/// The categories of the two instants that a link's flow is bound to.
pub const LINK_ENDS: [&str; 2] = ["weftline.from", "weftline.to"];
/// The annotations of those instants. `PEER` is the pid at the missing end of a link.
pub const KIND: &str = "kind";
pub const BYTES: &str = "bytes";
pub const TAG: &str = "tag";
pub const PEER: &str = "peer";

/// The field of a packet that holds a record of the supplement. Perfetto keeps this range for extensions.
pub const SUPPLEMENT: u32 = 1987;
/// The name of a row's further tracks, for slices that do not nest in its own.
pub const OVERLAPS: &str = "overlapping spans";

/// The label that gives a process's number.
pub fn label(process: &Process) -> String {
    match process.world {
        None => format!("process {}", process.number),
        Some(0) => format!("rank {}", process.number),
        Some(world) => format!("rank {} of world {world}", process.number),
    }
}

/// The world and the number that such a label gives.
pub fn place(label: &str) -> Option<(Option<u32>, u32)> {
    if let Some(number) = label.strip_prefix("process ") {
        return Some((None, number.parse().ok()?));
    }
    let rank = label.strip_prefix("rank ")?;
    let (rank, world) = rank.split_once(" of world ").unwrap_or((rank, "0"));
    Some((Some(world.parse().ok()?), rank.parse().ok()?))
}

/// What follows a process's name, since Perfetto's page shows that first.
pub fn suffix(label: &str) -> String {
    format!(" ({label})")
}
