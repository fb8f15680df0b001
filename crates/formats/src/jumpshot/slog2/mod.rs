//! SLOG2, which holds whole states, arrows and events in a tree of intervals. It is big-endian.
//!
//! ```text
//! file    header | nodes | categories | maps of lines | directory of nodes
//! header  version | u16 u32 u16 u32 | 7 × (u64 place, u32 size)
//! node    2 × f64 | u16 u32 | u64 place, u32 size | arrows and events | states | previews
//! ```
//!
//! Each drawable is in one node. The previews only summarise the nodes beneath, and are passed
//! over, which also leaves little that differs between the versions.

mod drawables;
mod lines;
mod tables;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use self::drawables::Drawables;
use self::lines::Lines;
use crate::fields::{Fields, text};
use crate::{Builder, Error, Progress, Result, limits};

const HEADER: u64 = 108;
const NODE_HEADER: u64 = 34;

/// A place in the file, and a size.
type Block = (u64, u64);

pub fn recognises(head: &[u8]) -> bool {
    matches!(head, [0, _, rest @ ..] if rest.starts_with(b"SLOG 2."))
}

/// Returns the format's name.
pub fn read(
    file: &File,
    path: &Path,
    builder: &mut Builder,
    progress: &dyn Progress,
) -> Result<&'static str> {
    let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
    progress.begin("reading", length);
    let mut header = load(file, (0, HEADER), &mut bytes)?;
    let cut = || Error::damaged(format_args!("it ends at byte {length}, in its header"));
    let version = text(header.counted().ok_or_else(cut)?);
    let Some(&[version @ b'0'..=b'6']) = version.as_bytes().strip_prefix(b"SLOG 2.0.") else {
        return Err(Error::unsupported(format_args!(
            "its version is {version:?}, and Weftline reads SLOG 2.0.0 to 2.0.6; open the log \
             that it was made from"
        )));
    };
    let blocks = header.bytes(12).and_then(|_| header.list(7u32, block)).ok_or_else(cut)?;
    let (categories, maps) = (blocks[0], blocks[2]);

    // A converter that failed has left the header empty.
    let is_cut = |(place, size): Block| place == 0 || place.saturating_add(size) > length;
    if [categories, maps, blocks[4]].into_iter().any(is_cut) {
        builder.notes.cut(path, format_args!("byte {length}"));
    }
    let mut damaged = |block: Block, whole: bool, what: &str| {
        if !whole && !is_cut(block) {
            let (path, place) = (path.display(), block.0);
            builder.notes.lack(format_args!("{path} is damaged in its {what}, at byte {place}."));
        }
    };
    let (kinds, whole) = tables::categories(load(file, categories, &mut bytes)?, version == b'6');
    damaged(categories, whole, "table of categories");
    let (views, whole) = tables::views(load(file, maps, &mut bytes)?);
    damaged(maps, whole, "maps of lines");
    let mut drawables = Drawables::new(kinds, Lines::new(&views)?);

    let (mut place, end) = (HEADER, if categories.0 == 0 { length } else { categories.0 });
    while place < end.min(length) {
        let mut node = load(file, (place, NODE_HEADER), &mut bytes)?;
        let Some((own, size)) = node.bytes(22).and_then(|_| block(&mut node)) else { break };
        let mut flaw = Some(place);
        if own == place && size > NODE_HEADER {
            let mut node = load(file, (place + NODE_HEADER, size - NODE_HEADER), &mut bytes)?;
            let end = place + NODE_HEADER + node.rest.len() as u64;
            let whole = drawables.node(&mut node, builder)?;
            flaw = (!whole && end == place + size).then(|| end - node.rest.len() as u64);
        }
        if let Some(place) = flaw {
            builder.notes.damaged(path, format_args!("byte {place}"), "a node breaks off");
            break;
        }
        progress.advance(size);
        place += size;
    }
    drawables.report(&mut builder.notes);
    Ok("SLOG2")
}

fn block(fields: &mut Fields) -> Option<Block> {
    Some((fields.u64()?, fields.u32()?.into()))
}

/// As much of a block as is there.
fn load<'a>(mut file: &File, (place, size): Block, bytes: &'a mut Vec<u8>) -> Result<Fields<'a>> {
    let size = size.min(file.metadata()?.len().saturating_sub(place));
    limits::check(size, limits::RECORD, format_args!("the size of the block at byte {place}"))?;
    bytes.clear();
    if size > 0 {
        file.seek(SeekFrom::Start(place))?;
        file.take(size).read_to_end(bytes)?;
    }
    Ok(Fields::new(bytes))
}
