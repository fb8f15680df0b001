//! One function's picture of memory: objects, and the pointers that their cells may hold.
//!
//! What lies behind a pointer that the function did not set is an object named by the way to it.
//! So a function is analysed once, and each call maps those ways onto the caller's objects.

use rustc_hash::FxHashMap;

use crate::ir::UNBOUNDED;

/// A way to an object follows at most this many pointers.
pub const MAX_DEPTH: u32 = 8;
/// A value or a cell points to at most this many places, and to this many within one object.
const MAX_TARGETS: usize = 48;
const MAX_OFFSETS: usize = 6;
const MAX_OBJECTS: usize = 50_000;

/// Bytes of an object. As a pointer's target, it runs to the end of the field that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemoryRange {
    pub object: u32,
    pub offset: u32,
    pub size: u32,
}

impl MemoryRange {
    pub fn whole(object: u32) -> Self {
        Self { object, offset: 0, size: UNBOUNDED }
    }

    fn end(self) -> u32 {
        self.offset.saturating_add(self.size)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }

    pub fn covers(self, other: Self) -> bool {
        self.offset <= other.offset && other.end() <= self.end()
    }

    /// A part of it. One with no size of its own has the rest.
    pub fn part(self, offset: u32, size: u32) -> Self {
        let rest = if self.size == UNBOUNDED || offset >= self.size {
            UNBOUNDED
        } else {
            self.size - offset
        };
        Self {
            offset: self.offset.saturating_add(offset),
            size: if size == UNBOUNDED { rest } else { size },
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// An `alloca`.
    Stack(u32),
    /// What a call returns, or in a summary the function's own result.
    Result(u32),
    /// What a parameter points to.
    Parameter(u32),
    Global(u32),
    /// What the cell of an object points to.
    Behind(u32, u32),
}

pub struct Object {
    pub origin: Origin,
    /// Whether it was there before the call.
    pub is_outer: bool,
    /// Whether it is used as an array.
    pub is_array: bool,
    /// Pointers, each with its offset.
    pub cells: Pointers,
    /// What first followed a pointer to it.
    finder: u64,
}

/// The pointers in a value or an object, each with its offset there.
pub type Pointers = Vec<(u32, MemoryRange)>;

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    known: FxHashMap<Origin, u32>,
    pub changes: Changes,
}

#[derive(Default)]
pub struct Changes {
    /// Whether any set has grown.
    pub any: bool,
    /// Whether a limit has left something out.
    pub is_cut_short: bool,
    /// How many entries of sets have been looked at.
    pub effort: usize,
}

impl Changes {
    pub fn add(&mut self, pointers: &mut Pointers, offset: u32, target: MemoryRange) {
        let (mut targets, mut offsets) = (0, 0);
        self.effort += 1 + pointers.len();
        for (_, known) in pointers.iter().filter(|it| it.0 == offset) {
            if (known.object, known.offset) == (target.object, target.offset) {
                return;
            }
            (targets, offsets) =
                (targets + 1, offsets + usize::from(known.object == target.object));
        }
        if targets >= MAX_TARGETS || pointers.len() >= 32 * MAX_TARGETS {
            self.is_cut_short = true;
        } else if offsets < MAX_OFFSETS {
            pointers.push((offset, target));
            self.any = true;
        }
    }
}

impl Memory {
    pub fn object(&mut self, origin: Origin) -> u32 {
        *self.known.entry(origin).or_insert_with(|| {
            let is_outer = match origin {
                Origin::Behind(parent, _) => self.objects[parent as usize].is_outer,
                origin => matches!(origin, Origin::Parameter(_) | Origin::Global(_)),
            };
            self.objects.push(Object {
                origin,
                is_outer,
                is_array: false,
                cells: Vec::new(),
                finder: 0,
            });
            self.objects.len() as u32 - 1
        })
    }

    /// An object, and those on the way to it.
    pub fn way(&self, object: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(object), |it| match self.objects[*it as usize].origin {
            Origin::Behind(parent, _) => Some(parent),
            _ => None,
        })
    }

    pub fn store(&mut self, object: u32, offset: u32, target: MemoryRange) {
        self.changes.add(&mut self.objects[object as usize].cells, offset, target);
    }

    /// The known pointers in a place, with their offsets from its start.
    pub fn within(&self, place: MemoryRange) -> impl Iterator<Item = (u32, MemoryRange)> {
        let cells = self.objects[place.object as usize].cells.iter();
        cells
            .filter(move |it| (place.offset..place.end()).contains(&it.0))
            .map(move |it| (it.0 - place.offset, it.1))
    }

    /// Makes sure that a cell which is used as a pointer points somewhere. Where one `finder` follows
    /// one field twice, as along a list, or anything does so three times, an earlier object stands
    /// for all later ones.
    pub fn follow(&mut self, object: u32, offset: u32, finder: u64) {
        let origin = Origin::Behind(object, offset);
        let Object { is_outer, cells, .. } = &self.objects[object as usize];
        if self.known.contains_key(&origin) || (!is_outer && cells.iter().any(|it| it.0 == offset))
        {
            return;
        }
        let is_by_field = |it: u32| matches!(self.objects[it as usize].origin, Origin::Behind(_, same) if same == offset);
        let is_repeat = |it: &u32| {
            let earlier = &self.objects[*it as usize];
            earlier.finder == finder && is_by_field(*it)
        };
        let is_third = offset > 0 && self.way(object).take(2).all(is_by_field);
        let is_full = self.objects.len() >= MAX_OBJECTS;
        self.changes.is_cut_short |= is_full;
        let is_last = is_full || is_third || self.way(object).count() > MAX_DEPTH as usize;
        let folded = self.way(object).find(is_repeat).or(is_last.then_some(object));
        let target = folded.unwrap_or_else(|| {
            let new = self.object(origin);
            self.objects[new as usize].finder = finder;
            new
        });
        self.known.insert(origin, target);
        self.store(object, offset, MemoryRange::whole(target));
    }

    /// Notes that a pointer is stepped through an array.
    pub fn step(&mut self, pointer: MemoryRange) {
        self.objects[pointer.object as usize].is_array |= pointer.size == UNBOUNDED;
    }
}
