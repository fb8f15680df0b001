//! What a function means to its callers.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::memory::{MAX_DEPTH, Memory, MemoryRange, Origin};

/// A function has at most this many outputs, and as many inputs and pointers that it leaves.
const MAX_ENTRIES: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Argument(u32),
    Memory(MemoryRange),
}

/// What a call does that its caller can see.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effect {
    Returns,
    Writes(MemoryRange),
    Sends(MemoryRange),
}

#[derive(Default)]
pub struct Output {
    /// Whether every call overwrites all of the place.
    pub replaces: bool,
    pub inputs: Vec<u32>,
}

/// Its places are in its own `memory`, whose cells are the pointers that it leaves behind. Nothing
/// ever leaves its lists, so their numbers hold while recursive functions are analysed in rounds.
#[derive(Default)]
pub struct Summary {
    pub memory: Memory,
    pub inputs: IndexSet<Input, FxBuildHasher>,
    pub outputs: IndexMap<Effect, Output, FxBuildHasher>,
    pointers: usize,
}

impl Summary {
    /// Its number, unless it is new and there is no room.
    pub fn input(&mut self, input: Input) -> Option<u32> {
        if self.inputs.len() < MAX_ENTRIES {
            self.inputs.insert(input);
        }
        self.inputs.get_index_of(&input).map(|number| number as u32)
    }

    pub fn output(&mut self, effect: Effect) -> Option<u32> {
        if self.outputs.len() < MAX_ENTRIES {
            self.outputs.entry(effect).or_default();
        }
        self.outputs.get_index_of(&effect).map(|number| number as u32)
    }

    pub fn is_full(&self) -> bool {
        self.inputs.len().max(self.outputs.len()).max(self.pointers) >= MAX_ENTRIES
    }

    /// It grows whenever a caller would see more.
    pub fn size(&self) -> usize {
        self.pointers + self.outputs.values().map(|it| 1 + it.inputs.len()).sum::<usize>()
    }
}

/// The ways by which callers reach a function's objects.
pub struct Exposure<'a> {
    memory: &'a Memory,
    /// For each object that they reach, its origin, and where in it the pointer that leads there points.
    ways: FxHashMap<u32, (Origin, u32)>,
}

impl<'a> Exposure<'a> {
    /// New memory goes by the first cell that points to it. Other pointers are put in the summary.
    pub fn of(memory: &'a Memory, result: u32, summary: &mut Summary) -> Self {
        let outer = (0..).zip(&memory.objects).filter(|it| it.1.is_outer);
        let depths = outer.clone().map(|it| (it.0, memory.way(it.0).count() as u32));
        let mut order = Vec::from_iter(depths.chain([(result, 0)]));
        let mut ways: FxHashMap<_, _> =
            outer.map(|(number, it)| (number, (it.origin, 0))).collect();
        ways.insert(result, (Origin::Result(0), 0));
        let (mut others, mut done) = (Vec::new(), 0);
        while let Some(&(object, depth)) = order.get(done) {
            let mut cells = memory.objects[object as usize].cells.clone();
            cells.sort_by_key(|it| it.1.offset);
            for (offset, target) in cells {
                let way = (Origin::Behind(object, offset), target.offset);
                match (ways.get(&target.object), memory.objects[target.object as usize].origin) {
                    (Some(known), _) if *known == way => {}
                    (Some(_), _) => others.push((object, offset, target)),
                    (None, Origin::Stack(_)) => {}
                    (None, _) if depth > MAX_DEPTH => {}
                    (None, _) => {
                        ways.insert(target.object, way);
                        order.push((target.object, depth + 1));
                    }
                }
            }
            done += 1;
        }
        let exposure = Self { memory, ways };
        let others: FxHashSet<_> = others.into_iter().collect();
        for (object, offset, target) in others {
            if summary.pointers < MAX_ENTRIES
                && let Some(cell) = exposure.place(MemoryRange { object, offset, size: 8 }, summary)
                && let Some(target) = exposure.place(target, summary)
            {
                summary.memory.changes.any = false;
                summary.memory.store(cell.object, cell.offset, target);
                summary.pointers += usize::from(summary.memory.changes.any);
            }
        }
        // New memory that is returned must be told from what else may be.
        for (_, target) in &memory.objects[result as usize].cells {
            exposure.place(*target, summary);
        }
        for (object, _) in (0..).zip(&memory.objects).filter(|it| it.1.is_outer && it.1.is_array) {
            exposure.place(MemoryRange::whole(object), summary);
        }
        exposure
    }

    /// A place as the summary has it, if callers can reach it.
    pub fn place(&self, place: MemoryRange, summary: &mut Summary) -> Option<MemoryRange> {
        let (mut origin, start) = *self.ways.get(&place.object)?;
        if let Origin::Behind(object, offset) = origin {
            let cell = self.place(MemoryRange { object, offset, size: 8 }, summary)?;
            origin = Origin::Behind(cell.object, cell.offset);
        }
        let object = summary.memory.object(origin);
        summary.memory.objects[object as usize].is_array |=
            self.memory.objects[place.object as usize].is_array;
        Some(MemoryRange { object, offset: place.offset.saturating_sub(start), ..place })
    }
}
