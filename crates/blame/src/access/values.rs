//! What a register holds, as a sum of values whose origins are known.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A register, by DWARF's number for it.
pub type Register = u16;
pub const STACK_POINTER: Register = 7;

/// Its place among a function's [`Origins`], plus 1.
pub type OriginId = i32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// What a register held when the function was called.
    Entry(Register),
    /// Where the module is loaded.
    Module,
    /// What is stored at an address.
    Load(Value),
    /// One of two that meet.
    Either(Value, Value),
    /// Zero, as the instruction at an address has set it.
    Zero(u64),
    /// What else that instruction has put in a register.
    Other(u64, Register),
}

/// `terms[0] + terms[1] + … + offset`, where a negative term is subtracted and 0 is none. In a loop it is
/// the value of the first pass.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Value {
    terms: [OriginId; 4],
    pub offset: i64,
    /// Whether a multiple of an index has been added too.
    pub is_indexed: bool,
    /// The greatest factor that an index is known to have, or 0.
    pub stride: i64,
}

impl Value {
    /// The terms that are added.
    pub fn terms(self) -> impl Iterator<Item = OriginId> {
        self.terms.into_iter().filter(|&it| it > 0)
    }

    /// Its term, if it has no other.
    pub fn only_term(self) -> Option<OriginId> {
        (self.terms[0] > 0 && self.terms[1] == 0).then_some(self.terms[0])
    }

    /// What has been added to its origin.
    pub fn beyond(self) -> Self {
        Self { terms: [0; 4], ..self }
    }

    pub fn moved(self, distance: i64) -> Self {
        Self { offset: self.offset.wrapping_add(distance), ..self }
    }

    /// Opposite terms cancel, as when one loop steps through `b` by `a + (b - a)`.
    pub fn plus(self, other: Self) -> Self {
        let mut terms = Vec::from_iter(self.terms.into_iter().filter(|&it| it != 0));
        for term in other.terms.into_iter().filter(|&it| it != 0) {
            match terms.iter().position(|&it| it == -term) {
                Some(opposite) => drop(terms.remove(opposite)),
                None => terms.push(term),
            }
        }
        Self {
            terms: std::array::from_fn(|at| terms.get(at).copied().unwrap_or(0)),
            offset: self.offset.wrapping_add(other.offset),
            is_indexed: self.is_indexed || other.is_indexed,
            stride: self.stride.max(other.stride),
        }
    }

    pub fn negated(self) -> Self {
        Self { terms: self.terms.map(|it| -it), offset: self.offset.wrapping_neg(), ..self }
    }
}

#[derive(Default)]
pub struct Origins(IndexSet<Origin, FxBuildHasher>);

impl Origins {
    pub fn value(&mut self, origin: Origin) -> Value {
        Value { terms: [self.0.insert_full(origin).0 as OriginId + 1, 0, 0, 0], ..Value::default() }
    }

    pub fn get(&self, id: OriginId) -> Origin {
        self.0[id as usize - 1]
    }

    pub fn is_stack(&self, id: OriginId) -> bool {
        matches!(self.get(id), Origin::Entry(STACK_POINTER) | Origin::Other(_, STACK_POINTER))
    }

    pub fn is_constant(&self, value: Value) -> bool {
        value.terms.iter().all(|&it| it == 0 || matches!(self.get(it.abs()), Origin::Zero(_)))
    }

    pub fn either(&mut self, first: Value, second: Value) -> Value {
        let is_same =
            first.terms == second.terms || (self.is_constant(first) && self.is_constant(second));
        if is_same { first } else { self.value(Origin::Either(first, second)) }
    }
}
