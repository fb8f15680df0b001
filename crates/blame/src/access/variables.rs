//! A function's variables, and where DWARF says that each is.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation, Reader as _};
use weftline_analysis::short_name;
use weftline_symbols::demangle;

use super::binary::{Debug, Entry, Function, Reader};
use super::types::TypeId;
use super::values::{Origin, Origins, Register, STACK_POINTER, Value};
use crate::ir::debug::is_library;

/// Scopes that are nested deeper than this are damage.
const MAX_DEPTH: u32 = 200;

pub struct Variable {
    pub name: String,
    /// The function that declares it.
    pub context: String,
    pub kind: TypeId,
    pub is_parameter: bool,
    /// In how many inlined calls it lies.
    pub inlined: u32,
    pub scope_range: Range<u64>,
}

/// Where a variable is for a stretch of code.
pub struct Location {
    pub variable: usize,
    pub range: Range<u64>,
    /// Whether it is the variable's only one. Such a location may not hold before the function's prologue.
    pub is_only: bool,
    unit: usize,
    expression: Expression<Reader>,
}

/// What is known of a piece of a variable.
#[derive(Clone, Copy)]
pub enum Piece {
    /// It lies at this address.
    At(Value),
    /// It is this value.
    Is(Value),
}

#[derive(Default)]
pub struct Variables {
    pub all: Vec<Variable>,
    pub locations: Vec<Location>,
    frame_base: Option<Expression<Reader>>,
}

/// The name that a function's variables go by. Those of a parallel region are its function's.
pub fn context_of(debug: &Debug, function: Entry) -> String {
    let name = debug
        .text(function, gimli::DW_AT_name)
        .or_else(|| debug.text(function, gimli::DW_AT_linkage_name));
    let name = name.unwrap_or_default();
    let own = name.split('.').next().filter(|it| !it.is_empty()).unwrap_or(&name);
    short_name(&demangle(own))
}

fn is_of_library(debug: &Debug, entry: Entry) -> Option<bool> {
    let entry = debug.holder(entry, gimli::DW_AT_decl_file)?;
    let AttributeValue::FileIndex(index) = debug.value(entry, gimli::DW_AT_decl_file)? else {
        return None;
    };
    let unit = &debug.units[entry.unit];
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let text = |value| {
        Some(debug.dwarf.attr_string(unit, value).ok()?.to_string_lossy().ok()?.into_owned())
    };
    let (folder, name) =
        (file.directory(header).and_then(text).unwrap_or_default(), text(file.path_name())?);
    Some(is_library(&std::path::Path::new(&folder).join(name).to_string_lossy()))
}

/// A function, an inlined call or a block.
#[derive(Clone)]
struct Scope {
    context: String,
    range: Range<u64>,
    inlined: u32,
    /// Whether it is a library's inlined code, whose variables say nothing to the program's author.
    is_foreign: bool,
}

impl Variables {
    pub fn of(debug: &Debug, function: &Function) -> Self {
        let frame_base =
            debug.value(function.entry, gimli::DW_AT_frame_base).and_then(|it| it.exprloc_value());
        let (context, range) = (context_of(debug, function.entry), function.ranges[0].clone());
        let mut variables = Self { frame_base, ..Self::default() };
        variables.add_scope(
            debug,
            function.entry,
            &Scope { context, range, inlined: 0, is_foreign: false },
            MAX_DEPTH,
        );
        variables
    }

    fn add_scope(&mut self, debug: &Debug, entry: Entry, scope: &Scope, depth: u32) {
        for (tag, child) in debug.children(entry) {
            match tag {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter if !scope.is_foreign => {
                    self.add(debug, child, scope, tag == gimli::DW_TAG_formal_parameter);
                }
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if depth > 0 => {
                    let (mut inner, ranges) = (scope.clone(), debug.ranges(child));
                    let near = ranges.into_iter().filter(|it| scope.range.contains(&it.start));
                    let hull = near.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                    inner.range = hull.unwrap_or(inner.range);
                    if tag == gimli::DW_TAG_inlined_subroutine {
                        (inner.context, inner.inlined) =
                            (context_of(debug, child), scope.inlined + 1);
                        inner.is_foreign = is_of_library(debug, child) == Some(true);
                    }
                    self.add_scope(debug, child, &inner, depth - 1);
                }
                _ => {}
            }
        }
    }

    fn add(
        &mut self,
        debug: &Debug,
        entry: Entry,
        scope: &Scope,
        is_parameter: bool,
    ) -> Option<()> {
        let (value, variable, unit) =
            (debug.value(entry, gimli::DW_AT_location)?, self.all.len(), entry.unit);
        let (name, context, kind) =
            (debug.name(entry), scope.context.clone(), debug.type_of(entry));
        // A compiler's own variables have such names, and `a.0` is gfortran's for the elements of `a`.
        let name = Some(name.trim_end_matches(".0")).filter(|it| !it.contains('.'));
        let (name, scope_range) = (name.unwrap_or_default().into(), scope.range.clone());
        self.all.push(Variable {
            name,
            context,
            kind,
            is_parameter,
            inlined: scope.inlined,
            scope_range,
        });
        let mut add = |range, is_only, expression| {
            self.locations.push(Location { variable, range, is_only, unit, expression });
        };
        if let AttributeValue::Exprloc(expression) = value {
            add(scope.range.clone(), true, expression);
            return Some(());
        }
        let mut list = debug.dwarf.attr_locations(&debug.units[unit], value).ok()??;
        while let Some(location) = list.next().ok()? {
            add(location.range.begin..location.range.end, false, location.data);
        }
        Some(())
    }

    /// The pieces of a variable that are known, each with its offset in the variable.
    pub fn pieces(
        &self,
        debug: &Debug,
        location: &Location,
        machine: &mut impl Machine,
    ) -> Vec<(i64, Piece)> {
        let mut evaluation = Evaluation {
            debug,
            unit: location.unit,
            frame_base: self.frame_base.as_ref(),
            machine,
        };
        evaluation.pieces(&location.expression)
    }
}

/// The registers and the stack at one instruction.
pub trait Machine {
    fn origins(&mut self) -> &mut Origins;
    fn register(&self, number: Register) -> Option<Value>;
    fn load(&mut self, address: Value) -> Value;
}

struct Evaluation<'a, M> {
    debug: &'a Debug,
    unit: usize,
    frame_base: Option<&'a Expression<Reader>>,
    machine: &'a mut M,
}

impl<M: Machine> Evaluation<'_, M> {
    fn pieces(&mut self, expression: &Expression<Reader>) -> Vec<(i64, Piece)> {
        let mut operations = expression.clone().operations(self.debug.units[self.unit].encoding());
        let (mut pieces, mut offset, mut stack, mut is_value) =
            (Vec::new(), 0, Some(Vec::new()), false);
        loop {
            let operation = operations.next().ok().flatten();
            if let Some(operation) =
                operation.as_ref().filter(|it| !matches!(it, Operation::Piece { .. }))
            {
                is_value |= matches!(operation, Operation::Register { .. } | Operation::StackValue);
                stack =
                    stack.and_then(|mut stack| self.apply(operation, &mut stack).map(|()| stack));
                continue;
            }
            let piece = if std::mem::take(&mut is_value) { Piece::Is } else { Piece::At };
            pieces.extend(
                stack.replace(Vec::new()).and_then(|mut it| it.pop()).map(|it| (offset, piece(it))),
            );
            let Some(Operation::Piece { size_in_bits, .. }) = operation else { return pieces };
            offset = offset.saturating_add((size_in_bits / 8) as i64);
        }
    }

    /// `None` for an operation that no address is made with.
    fn apply(&mut self, operation: &Operation<Reader>, stack: &mut Vec<Value>) -> Option<()> {
        let constant = |number| Value::default().moved(number);
        let value = match operation {
            Operation::StackValue => return Some(()),
            Operation::Register { register } => self.machine.register(register.0)?,
            Operation::RegisterOffset { register, offset, .. } => {
                self.machine.register(register.0)?.moved(*offset)
            }
            Operation::CallFrameCFA => {
                self.machine.origins().value(Origin::Entry(STACK_POINTER)).moved(8)
            }
            Operation::FrameOffset { offset } => {
                let base = self.frame_base.take()?;
                let pieces = self.pieces(base);
                self.frame_base = Some(base);
                let (_, Piece::At(base) | Piece::Is(base)) = *pieces.first()?;
                base.moved(*offset)
            }
            Operation::Deref { size: 8, .. } => self.machine.load(stack.pop()?),
            Operation::PlusConstant { value } => stack.pop()?.moved(*value as i64),
            Operation::UnsignedConstant { value } => constant(*value as i64),
            Operation::SignedConstant { value } => constant(*value),
            Operation::Plus => stack.pop()?.plus(stack.pop()?),
            Operation::Minus => stack.pop()?.negated().plus(stack.pop()?),
            Operation::EntryValue { expression } => {
                let encoding = self.debug.units[self.unit].encoding();
                let Operation::Register { register } =
                    Operation::parse(&mut expression.clone(), encoding).ok()?
                else {
                    return None;
                };
                self.machine.origins().value(Origin::Entry(register.0))
            }
            other => {
                let address = self.debug.address(self.unit, other)?;
                self.machine.origins().value(Origin::Module).moved(address as i64)
            }
        };
        stack.push(value);
        Some(())
    }
}
