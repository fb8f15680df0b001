//! Works out where a function's values may point.
//!
//! Variables whose addresses are never taken are followed along the flow of control. All other
//! cells hold whatever is stored in them anywhere in the function.

use rustc_hash::FxHashMap;

use super::control::{Control, Write, Writes};
use super::link::{Linked, Symbol};
use super::memory::{Memory, MemoryRange, Origin, Pointers};
use super::summary::Summary;
use super::table::Behaviour;
use super::targets::{Invocation, Targets};
use crate::ir::{Body, Instruction, Op, Shift, UNBOUNDED, Value};

const MAX_PASSES: usize = 12;
/// In a copy of up to this many bytes from outside, each word may be a pointer.
const SMALL_COPY: u32 = 256;
/// Stands for an instruction in the origin of the function's own result.
const OWN: u32 = u32::MAX;

/// How closely a function is analysed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// In full, unless that takes more than this effort.
    Full(usize),
    /// Callees are taken to touch only globals and what their arguments point to, and to leave no pointers.
    Coarse,
}

pub struct Pointing<'a> {
    symbols: &'a [Symbol<'a>],
    body: &'a Body,
    detail: Detail,
    pub memory: Memory,
    /// The object that holds the function's result.
    pub result: u32,
    values: Vec<Pointers>,
    /// For each load of a plain variable, the stores that it may see.
    stores: FxHashMap<u32, Vec<u32>>,
}

/// For each such load, the stores.
fn plain_variables(body: &Body, control: &Control) -> FxHashMap<u32, Vec<u32>> {
    let (mut is_used, instructions) = (vec![false; body.instructions.len()], &body.instructions);
    for index in instructions.iter().flat_map(|it| &it.operands).filter_map(|it| it.instruction()) {
        is_used[index as usize] = true;
    }
    let mut is_plain: Vec<_> = instructions.iter().map(|it| matches!(it.op, Op::Alloca)).collect();
    for (instruction, is_used) in instructions.iter().zip(is_used) {
        let escaping = match instruction.op {
            Op::Load { .. } | Op::Store { .. } => &instruction.operands[1..],
            Op::Copy if !is_used => &[],
            _ => &instruction.operands,
        };
        escaping
            .iter()
            .filter_map(|it| it.instruction())
            .for_each(|it| is_plain[it as usize] = false);
    }
    let (mut writes, mut loads) = (Writes::default(), Vec::new());
    for (index, Instruction { op, operands, .. }) in (0..).zip(instructions) {
        if let (&(Op::Load { size, .. } | Op::Store { size }), &[Value::Result(object), ..]) =
            (op, &operands[..])
            && is_plain[object as usize]
        {
            let place = MemoryRange { object, offset: 0, size };
            match op {
                Op::Load { .. } => loads.push((index, place)),
                _ => writes.add(Write { instruction: index, node: index, place, replaces: true }),
            }
        }
    }
    loads.into_iter().map(|(load, place)| (load, writes.seen_by(control, load, place).0)).collect()
}

impl<'a> Pointing<'a> {
    pub fn of(
        linked: &'a Linked,
        control: &Control<'a>,
        targets: &[Targets],
        summaries: &[Summary],
        detail: Detail,
    ) -> Self {
        let (symbols, body, mut memory) = (&linked.symbols, control.body, Memory::default());
        let (result, stores) = (memory.object(Origin::Result(OWN)), plain_variables(body, control));
        let values = vec![Vec::new(); body.instructions.len()];
        let mut pointing = Self { symbols, body, detail, memory, result, values, stores };
        for _ in 0..MAX_PASSES {
            pointing.memory.changes.any = false;
            for index in control.instructions() {
                let found = pointing.evaluate(index, &targets[index as usize], summaries);
                let known = &mut pointing.values[index as usize];
                for (offset, target) in found {
                    pointing.memory.changes.add(known, offset, target);
                }
            }
            if !pointing.memory.changes.any || pointing.has_given_up() {
                break;
            }
        }
        pointing
    }

    /// Whether the effort is used up, so that what it holds is of no use.
    pub fn has_given_up(&self) -> bool {
        matches!(self.detail, Detail::Full(most) if self.memory.changes.effort > most)
    }

    fn whole(&mut self, origin: Origin) -> MemoryRange {
        MemoryRange::whole(self.memory.object(origin))
    }

    fn pointers(&mut self, value: Value) -> Pointers {
        match value {
            Value::Result(index) => self.values[index as usize].clone(),
            Value::Parameter(place) => {
                vec![(0, self.whole(Origin::Parameter(place)))]
            }
            Value::Global(symbol, shift) if !self.symbols[symbol as usize].is_constant => {
                vec![(0, shifted(self.whole(Origin::Global(symbol)), shift))]
            }
            _ => Vec::new(),
        }
    }

    /// Where a value may point.
    pub fn targets(&mut self, value: Value) -> Vec<MemoryRange> {
        self.pointers(value).into_iter().filter(|it| it.0 == 0).map(|it| it.1).collect()
    }

    /// Whether it points to one place that is no array's element.
    pub fn is_exact(&self, mut value: Value) -> bool {
        for _ in 0..16 {
            let index = match value {
                Value::Result(index) => index,
                Value::Global(_, shift) => return !shift.is_indexed,
                other => return matches!(other, Value::Parameter(_)),
            };
            let Instruction { op, operands, .. } = &self.body.instructions[index as usize];
            value = match (op, &operands[..], self.stores.get(&index).map(Vec::as_slice)) {
                (Op::Alloca, ..) => return true,
                (Op::Copy, &[base], _)
                | (Op::Shift(Shift { is_indexed: false, .. }), &[base, ..], _) => base,
                (Op::Load { .. }, _, Some(&[store])) => {
                    self.body.instructions[store as usize].operands[1]
                }
                _ => return false,
            };
        }
        false
    }

    /// What a place holds, with pointers at these offsets.
    fn load(
        &mut self,
        place: MemoryRange,
        pointers: impl IntoIterator<Item = u32>,
        finder: u64,
        out: &mut Pointers,
    ) {
        for offset in pointers {
            self.memory.follow(place.object, place.offset.saturating_add(offset), finder);
        }
        self.memory.changes.effort += self.memory.objects[place.object as usize].cells.len();
        out.extend(self.memory.within(place));
    }

    fn store(&mut self, address: Value, pointers: &Pointers) {
        for place in if pointers.is_empty() { Vec::new() } else { self.targets(address) } {
            for &(offset, target) in pointers {
                self.memory.store(place.object, place.offset.saturating_add(offset), target);
            }
        }
    }

    fn evaluate(&mut self, index: u32, targets: &Targets, summaries: &[Summary]) -> Pointers {
        let (Instruction { op, operands, .. }, mut out) =
            (&self.body.instructions[index as usize], Vec::new());
        let finder = u64::from(index + 1) << 32;
        match (op, &operands[..]) {
            (Op::Alloca, _) => out.push((0, self.whole(Origin::Stack(index)))),
            (Op::Load { size, pointers }, &[address]) => {
                for store in self.stores.get(&index).cloned().unwrap_or_default() {
                    out.extend(self.pointers(self.body.instructions[store as usize].operands[1]));
                }
                if out.is_empty() {
                    for place in self.targets(address) {
                        self.load(place.part(0, *size), pointers.iter().copied(), finder, &mut out);
                    }
                }
            }
            (Op::Store { .. } | Op::Update { .. }, &[address, value]) => {
                let pointers = self.pointers(value);
                self.store(address, &pointers);
            }
            (Op::Shift(shift), &[base, ..]) => {
                for place in self.targets(base) {
                    if shift.steps {
                        self.memory.step(place);
                    }
                    out.push((0, shifted(place, *shift)));
                }
            }
            (Op::Copy | Op::Phi(_), _) => {
                operands.iter().for_each(|it| out.extend(self.pointers(*it)))
            }
            (&Op::Extract { offset, size }, &[whole]) => {
                let within = self.pointers(whole).into_iter().filter(|it| it.0 >= offset);
                out.extend(within.map(|it| (it.0 - offset, it.1)).filter(|it| it.0 < size));
            }
            (&Op::Insert { offset }, &[whole, part]) => {
                out = self.pointers(whole);
                out.extend(
                    self.pointers(part).into_iter().map(|it| (it.0.saturating_add(offset), it.1)),
                );
            }
            (Op::Return, &[value]) => {
                for (offset, target) in self.pointers(value) {
                    self.memory.store(self.result, offset, target);
                }
            }
            (Op::Call { pointers, .. }, [_, arguments @ ..]) => {
                for invocation in &targets.invocations {
                    self.invoke(index, invocation, &summaries[invocation.function as usize]);
                }
                if let Some(behaviour) = targets.opaque {
                    self.call_opaque(index, behaviour, arguments);
                }
                let result = self.whole(Origin::Result(index));
                self.load(result, pointers.iter().copied(), finder, &mut out);
            }
            _ => {}
        }
        out
    }

    fn call_opaque(&mut self, index: u32, behaviour: Behaviour, arguments: &[Value]) {
        if let (true, &[to, from, length, ..]) = (behaviour.copies, arguments) {
            let (size, mut pointers) = (byte_count(Some(length)), Vec::new());
            for place in self.targets(from) {
                let is_unknown =
                    self.memory.objects[place.object as usize].is_outer && size <= SMALL_COPY;
                let words = (0..if is_unknown { size / 8 } else { 0 }).map(|word| 8 * word);
                self.load(place.part(0, size), words, u64::from(index + 1) << 32, &mut pointers);
            }
            self.store(to, &pointers);
        }
        if let Some(argument) = behaviour.returns.and_then(|place| arguments.get(place)) {
            let result = self.memory.object(Origin::Result(index));
            self.targets(*argument)
                .into_iter()
                .for_each(|target| self.memory.store(result, 0, target));
        }
    }

    /// Leaves the pointers that a callee does, and returns what each of its objects is here.
    pub fn invoke(
        &mut self,
        index: u32,
        invocation: &Invocation,
        summary: &Summary,
    ) -> Vec<Vec<MemoryRange>> {
        let mut mapped = Vec::<Vec<MemoryRange>>::with_capacity(summary.memory.objects.len());
        for (number, object) in summary.memory.objects.iter().enumerate() {
            let mut places = match object.origin {
                Origin::Parameter(place) => self.targets(invocation.argument(place)),
                Origin::Global(symbol) => self.targets(Value::Global(symbol, Shift::NONE)),
                Origin::Behind(..) if self.detail == Detail::Coarse || self.has_given_up() => {
                    Vec::new()
                }
                Origin::Behind(parent, offset) => {
                    let (finder, mut found) =
                        (u64::from(index + 1) << 32 | number as u64, Vec::new());
                    for &place in &mapped[parent as usize] {
                        self.load(place.part(offset, 1), [0], finder, &mut found);
                    }
                    found.into_iter().map(|it| it.1).collect()
                }
                _ if invocation.returns => {
                    vec![self.whole(Origin::Result(index))]
                }
                _ => Vec::new(),
            };
            places.sort_unstable();
            places.dedup();
            places.iter().filter(|_| object.is_array).for_each(|place| self.memory.step(*place));
            mapped.push(places);
        }
        for (object, holders) in summary.memory.objects.iter().zip(&mapped) {
            for (&(offset, target), holder) in
                object.cells.iter().flat_map(|cell| holders.iter().map(move |it| (cell, it)))
            {
                if self.detail == Detail::Coarse || self.has_given_up() {
                    return mapped;
                }
                for place in &mapped[target.object as usize] {
                    let target = place.part(target.offset, target.size);
                    self.memory.store(holder.object, holder.offset.saturating_add(offset), target);
                }
            }
        }
        mapped
    }
}

fn shifted(place: MemoryRange, shift: Shift) -> MemoryRange {
    match u32::try_from(shift.offset) {
        Ok(offset) => place.part(offset, shift.extent),
        Err(_) => MemoryRange {
            offset: place.offset.saturating_add_signed(shift.offset),
            size: UNBOUNDED,
            ..place
        },
    }
}

/// The number of bytes that an argument gives, if it is constant.
pub fn byte_count(length: Option<Value>) -> u32 {
    match length {
        Some(Value::Number(length)) => length.try_into().unwrap_or(UNBOUNDED),
        _ => UNBOUNDED,
    }
}
