//! What must be looked up of any task while the trace is built.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapMut;
use weftline_model::{Point, TrackId};

use super::Number;
use weftline_store::{Comm, Result};

/// Larger tables are files, which the system can page out.
const MAX_IN_MEMORY: usize = 512 << 20;

/// All-zero is a task of which nothing is known.
#[repr(C)]
pub struct Row {
    /// The time of its end, plus 1.
    ended: AtomicU64,
    end_track: AtomicU32,
    pub(super) parent: AtomicU32,
    /// Not 0 if only a join that names it awaits it.
    pub(super) detached: AtomicU32,
    pub(super) depth: AtomicU32,
    /// The first join that awaited it.
    pub(super) scope: AtomicU32,
    /// The first that awaited its descendants too.
    pub(super) cover: AtomicU32,
}

impl Row {
    /// Where a task that ends twice ended first.
    pub(super) fn set_end(&self, end: Point) {
        if self.end().is_none_or(|known| end.time < known.time) {
            self.end_track.store(end.track.0, Relaxed);
            self.ended.store(end.time.saturating_add(1), Relaxed);
        }
    }

    #[inline]
    pub(super) fn end(&self) -> Option<Point> {
        let time = self.ended.load(Relaxed).checked_sub(1)?;
        Some(Point { track: TrackId(self.end_track.load(Relaxed)), time })
    }
}

/// What must be looked up of any task, by [`Number`].
pub struct Rows {
    /// Points into the mapping.
    rows: *const [Row],
    _map: MmapMut,
}

// SAFETY: a `Row` holds only atomics.
unsafe impl Sync for Rows {}
// SAFETY: the pointer leads into the mapping, which moves with it.
unsafe impl Send for Rows {}

impl Rows {
    /// For so many tasks. A large table is a file in `folder`.
    pub fn new(count: Number, folder: &Path) -> Result<Self> {
        let rows = count as usize + 1;
        let bytes = rows * size_of::<Row>();
        let mut map = if bytes <= MAX_IN_MEMORY {
            MmapMut::map_anon(bytes)?
        } else {
            // Written, not just sized, since a full disk under a mapping raises SIGBUS.
            let mut file = io::BufWriter::with_capacity(1 << 20, tempfile::tempfile_in(folder)?);
            io::copy(&mut io::repeat(0).take(bytes as u64), &mut file)?;
            // SAFETY: the file has no name, so nobody else changes it.
            unsafe { MmapMut::map_mut(&file.into_inner().map_err(io::Error::from)?) }?
        };
        Ok(Self { rows: std::ptr::slice_from_raw_parts(map.as_mut_ptr().cast(), rows), _map: map })
    }

    #[inline(always)]
    fn all(&self) -> &[Row] {
        // SAFETY: the mapping is aligned and that long, lives as long as we do, and began as zeros.
        unsafe { &*self.rows }
    }

    /// Gives the leader what the others' threads have filled in.
    pub fn exchange(&self, comm: &dyn Comm) -> Result<()> {
        let filled = |number: Number| {
            let row = &self[number];
            let end = row.end().map(|end| (end.track, end.time));
            let known = (end, row.parent.load(Relaxed), row.detached.load(Relaxed));
            (known != (None, 0, 0)).then_some((number, known))
        };
        comm.funnel(
            || self.numbers().filter_map(filled).collect(),
            |rows: Vec<_>| {
                for (number, (end, parent, detached)) in rows {
                    let row = &self[number];
                    end.into_iter().for_each(|(track, time)| row.set_end(Point { track, time }));
                    row.parent.fetch_max(parent, Relaxed);
                    row.detached.fetch_max(detached, Relaxed);
                }
            },
        )
    }

    pub(super) fn numbers(&self) -> std::ops::Range<Number> {
        1..self.all().len() as Number
    }
}

impl std::ops::Index<Number> for Rows {
    type Output = Row;

    #[inline(always)]
    fn index(&self, number: Number) -> &Row {
        &self.all()[number as usize]
    }
}
