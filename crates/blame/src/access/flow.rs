//! Runs a function once on symbolic values, to find what each of its addresses is made of.
//!
//! Each block is run once, so a pointer that a loop advances keeps the origin that it had before the loop.

use std::collections::BTreeMap;
use std::ops::Range;

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind};
use rustc_hash::FxHashMap;

use super::binary::{Binary, Function};
use super::code::{Code, memory_operand};
use super::values::{Origin, OriginId, Origins, Register, STACK_POINTER, Value};
use super::variables::{Machine, Piece, Variables};

/// The general registers, a gap, and 16 vector registers, in which compilers also keep pointers.
const REGISTERS: usize = 33;
/// The System V ABI's, for pointers and integers.
const ARGUMENTS: [Register; 6] = [5, 4, 1, 2, 8, 9];
const PRESERVED: [Register; 7] = [3, 6, STACK_POINTER, 12, 13, 14, 15];
/// A callee may write so many bytes behind an address in its caller's frame.
const REACH: i64 = 512;
/// Of the places that a value is stored in, so many are kept.
const MAX_STORES: usize = 4;

/// What DWARF says of a value with one origin.
#[derive(Clone)]
pub struct Hint {
    pub variable: usize,
    /// Whether the value is the address of the variable's piece. Otherwise it is what that holds.
    pub is_address: bool,
    /// The offset of that piece.
    pub piece: i64,
    /// The value less its origin.
    pub offset: i64,
    pub range: Range<u64>,
}

#[derive(Clone, Copy)]
pub struct Call {
    /// `None` for a call through a pointer.
    pub target: Option<u64>,
    pub arguments: [Value; 6],
}

impl Call {
    pub fn argument(&self, register: Register) -> Option<Value> {
        Some(self.arguments[ARGUMENTS.iter().position(|&it| it == register)?])
    }
}

/// What is known of the values with one origin.
#[derive(Default)]
pub struct Facts {
    pub hints: Vec<Hint>,
    /// The addresses at which one is stored, each with that value's offset.
    pub stores: Vec<(Value, i64)>,
    /// The longest step by which one is advanced.
    pub step: i64,
}

pub struct Flow {
    /// Where the function begins.
    pub entry: u64,
    code: Code,
    pub variables: Variables,
    pub origins: Origins,
    pub facts: FxHashMap<OriginId, Facts>,
    /// By instruction: the address of its memory operand, and whether it writes that.
    accesses: FxHashMap<usize, (Value, bool)>,
    /// By their return addresses. Jumps are among them, as they may leave the function.
    calls: FxHashMap<u64, Call>,
}

#[derive(Clone)]
struct State {
    registers: [Value; REGISTERS],
    /// The words that are known to be on the stack, by the origin and the offset of their addresses.
    slots: BTreeMap<(OriginId, i64), Value>,
}

fn number_of(register: iced_x86::Register) -> Option<Register> {
    const GENERAL: [Register; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    match register.full_register().number() {
        number if register.is_gpr() => {
            Some(GENERAL.get(number).copied().unwrap_or(number as Register))
        }
        number @ ..16 if register.is_vector_register() => Some(17 + number as Register),
        _ => None,
    }
}

fn is_write(access: OpAccess) -> bool {
    matches!(
        access,
        OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite
    )
}

/// What an instruction's result is a multiple of.
fn factor(instruction: &Instruction) -> Option<i64> {
    let constant = instruction.try_immediate(instruction.op_count().checked_sub(1)?).ok()?;
    match instruction.mnemonic() {
        Mnemonic::Shl => 1_i64.checked_shl(constant as u32),
        Mnemonic::Imul => Some(constant as i64),
        Mnemonic::And => 1_i64.checked_shl(constant.trailing_zeros()),
        _ => None,
    }
}

impl Flow {
    pub fn of(function: &Function, binary: &Binary) -> Self {
        let (code, variables) =
            (Code::of(function, binary), Variables::of(&binary.debug, function));
        let (entry, mut origins) = (function.ranges[0].start, Origins::default());
        let (mut facts, mut accesses, mut calls) = Default::default();
        // By instruction, the locations that are looked at just before it.
        let mut due = FxHashMap::<_, Vec<_>>::default();
        for location in &variables.locations {
            let Range { start, end } = location.range;
            let address = if location.is_only { start.midpoint(end) } else { start };
            due.entry(code.instructions.partition_point(|it| it.ip() < address))
                .or_default()
                .push(location);
        }
        let registers = std::array::from_fn(|it| origins.value(Origin::Entry(it as Register)));
        let (mut states, mut factory) =
            (vec![None; code.blocks.len()], InstructionInfoFactory::new());
        let (order, mut is_done) = (
            code.block_at(entry).map(|it| code.reverse_postorder(it)),
            vec![false; code.blocks.len()],
        );
        for block in order.unwrap_or_default() {
            let state = states[block].take().unwrap_or(State { registers, slots: BTreeMap::new() });
            let mut run =
                Run { state, origins: &mut origins, facts: &mut facts, calls: &mut calls };
            for at in code.blocks[block].instructions.clone() {
                for location in due.get(&at).into_iter().flatten() {
                    for (offset, piece) in variables.pieces(&binary.debug, location, &mut run) {
                        run.add_hint(location.variable, offset, piece, &location.range);
                    }
                }
                let access = run.step(&code.instructions[at], &mut factory);
                FxHashMap::extend(&mut accesses, access.map(|it| (at, it)));
            }
            let state = run.state;
            is_done[block] = true;
            for &next in code.blocks[block].successors.iter().filter(|&&it| !is_done[it]) {
                match &mut states[next] {
                    Some(known) => State::meet(known, &state, &mut origins),
                    unknown => *unknown = Some(state.clone()),
                }
            }
        }
        Self { entry, code, variables, origins, facts, accesses, calls }
    }

    /// The address that a sample has waited for, and whether that was to write.
    pub fn waited_for(&self, address: u64) -> Option<(Value, bool)> {
        Some(self.accesses.get(&self.code.waited_for(address)?).copied().unwrap_or_default())
    }

    pub fn call(&self, return_address: u64) -> Option<Call> {
        self.calls.get(&return_address).copied()
    }

    pub fn tail_call(&self, target: u64) -> Option<Call> {
        self.calls.values().find(|it| it.target == Some(target)).copied()
    }
}

impl State {
    fn meet(&mut self, other: &Self, origins: &mut Origins) {
        for (own, &other) in self.registers.iter_mut().zip(&other.registers) {
            *own = origins.either(*own, other);
        }
        for (&slot, &other) in &other.slots {
            self.slots
                .entry(slot)
                .and_modify(|own| *own = origins.either(*own, other))
                .or_insert(other);
        }
    }
}

/// The running of one block.
struct Run<'a> {
    state: State,
    origins: &'a mut Origins,
    facts: &'a mut FxHashMap<OriginId, Facts>,
    calls: &'a mut FxHashMap<u64, Call>,
}

impl Machine for Run<'_> {
    fn origins(&mut self) -> &mut Origins {
        self.origins
    }

    fn register(&self, number: Register) -> Option<Value> {
        self.state.registers.get(number as usize).copied()
    }

    /// A constant on the stack may be the null of a pointer that something else has set since.
    fn load(&mut self, address: Value) -> Value {
        let known = self.slot(address).and_then(|it| self.state.slots.get(&it).copied());
        known
            .filter(|&it| !self.origins.is_constant(it))
            .unwrap_or_else(|| self.origins.value(Origin::Load(address)))
    }
}

impl Run<'_> {
    fn add_hint(&mut self, variable: usize, piece: i64, known: Piece, range: &Range<u64>) {
        let add = |run: &mut Self, value: Value, is_address| {
            let hint =
                Hint { variable, is_address, piece, offset: value.offset, range: range.clone() };
            value.terms().next().inspect(|&it| run.facts.entry(it).or_default().hints.push(hint));
        };
        match known {
            Piece::Is(value) => add(self, value, false),
            Piece::At(address) => {
                add(self, address, true);
                if let Some(&value) = self.slot(address).and_then(|it| self.state.slots.get(&it)) {
                    add(self, value, false);
                }
            }
        }
    }

    fn slot(&self, address: Value) -> Option<(OriginId, i64)> {
        address
            .only_term()
            .filter(|&it| self.origins.is_stack(it))
            .filter(|_| !address.is_indexed)
            .map(|it| (it, address.offset))
    }

    /// Forgets the words that overlap so many bytes at an address.
    fn forget(&mut self, address: Value, bytes: i64) {
        if let Some((origin, offset)) = self.slot(address) {
            let range = (origin, offset.saturating_sub(7))..(origin, offset.saturating_add(bytes));
            let slots = Vec::from_iter(self.state.slots.range(range).map(|it| *it.0));
            slots.iter().for_each(|it| _ = self.state.slots.remove(it));
        }
    }

    fn store(&mut self, address: Value, value: Value) {
        self.state.slots.extend(self.slot(address).map(|it| (it, value)));
        if let Some(origin) = value.only_term().filter(|_| !self.origins.is_constant(value)) {
            let stores = &mut self.facts.entry(origin).or_default().stores;
            stores.extend((stores.len() < MAX_STORES).then_some((address, value.offset)));
        }
    }

    fn read(&self, register: iced_x86::Register) -> Value {
        number_of(register).and_then(|it| self.register(it)).unwrap_or_default()
    }

    fn address(&mut self, instruction: &Instruction) -> Value {
        let displacement = instruction.memory_displacement64() as i64;
        if instruction.is_ip_rel_memory_operand() {
            return self.origins.value(Origin::Module).moved(displacement);
        }
        if instruction.is_string_instruction() {
            return self.read(iced_x86::Register::RDI);
        }
        let (index, scale) =
            (self.read(instruction.memory_index()), instruction.memory_index_scale());
        let index = match scale {
            _ if instruction.is_vsib() => Value::default(),
            1 => index,
            _ if self.origins.is_constant(index) => {
                Value::default().moved(index.offset.wrapping_mul(scale.into()))
            }
            _ => Value::default(),
        };
        let mut address = self.read(instruction.memory_base()).plus(index).moved(displacement);
        if instruction.memory_index() != iced_x86::Register::None {
            let stride =
                self.read(instruction.memory_index()).stride.max(1).saturating_mul(scale.into());
            (address.is_indexed, address.stride) = (true, address.stride.max(stride));
        }
        address
    }

    /// An operand's value. `None` for memory that is no whole word.
    fn operand(&mut self, instruction: &Instruction, number: u32, address: Value) -> Option<Value> {
        match instruction.op_kind(number) {
            OpKind::Register => Some(self.read(instruction.op_register(number))),
            OpKind::Memory => (instruction.memory_size().size() == 8).then(|| self.load(address)),
            _ => Some(Value::default().moved(instruction.try_immediate(number).ok()? as i64)),
        }
    }

    /// What an instruction puts in its first operand, if an address may be made of that.
    fn result(&mut self, instruction: &Instruction, address: Value) -> Option<Value> {
        use Mnemonic::*;
        let mut operand = |number| self.operand(instruction, number, address);
        let value = match instruction.mnemonic() {
            Lea => address,
            Mov | Movq | Vmovq | Movsxd => operand(1)?,
            Add => {
                let (first, second) = (operand(0)?, operand(1).unwrap_or_default());
                let mut sum = first.plus(second);
                sum.is_indexed |= instruction.try_immediate(1).is_err();
                sum
            }
            Sub => operand(0)?.plus(operand(1).unwrap_or_default().negated()),
            Inc => operand(0)?.moved(1),
            Dec => operand(0)?.moved(-1),
            Neg => operand(0)?.negated(),
            Xor if instruction.op0_register() == instruction.op1_register() => Value::default(),
            // It aligns a pointer. The stack's offsets then count from anew.
            And if instruction.op0_register() != iced_x86::Register::RSP => instruction
                .try_immediate(1)
                .ok()
                .filter(|&it| (it as i64) < 0)
                .and_then(|_| operand(0))?,
            name if (Cmova..=Cmovs).contains(&name) => {
                let (first, second) = (operand(0)?, operand(1)?);
                self.origins.either(first, second)
            }
            _ => return None,
        };
        let is_bare = value == Value::default().moved(value.offset);
        Some(if is_bare {
            self.origins.value(Origin::Zero(instruction.ip())).moved(value.offset)
        } else {
            value
        })
    }

    /// Returns the address of its memory operand, and whether it writes that.
    fn step(
        &mut self,
        instruction: &Instruction,
        factory: &mut InstructionInfoFactory,
    ) -> Option<(Value, bool)> {
        let (info, address) = (factory.info(instruction), self.address(instruction));
        let access = memory_operand(instruction).map(|it| (address, is_write(info.op_access(it))));
        let (stack, pushed) =
            (self.read(iced_x86::Register::RSP), instruction.stack_pointer_increment().into());
        if matches!(instruction.flow_control(), FlowControl::Call | FlowControl::IndirectCall) {
            self.call(instruction);
            return access;
        }
        if instruction.is_jmp_short_or_near() {
            self.add_call(instruction);
        }
        let result = match instruction.mnemonic() {
            Mnemonic::Pop => Some(self.load(stack)),
            Mnemonic::Push => self.operand(instruction, 0, address),
            _ => self.result(instruction, address),
        };
        let before = self.read(instruction.op0_register());
        let written = info.used_registers().iter().filter(|it| is_write(it.access()));
        for number in written.filter_map(|it| number_of(it.register())) {
            self.state.registers[number as usize] = match number {
                STACK_POINTER if pushed != 0 => stack.moved(pushed),
                _ => self.origins.value(Origin::Other(instruction.ip(), number)),
            };
            self.state.registers[number as usize].stride = factor(instruction).unwrap_or(0);
        }
        if access.is_some_and(|it| it.1) {
            self.forget(address, instruction.memory_size().size() as i64);
        }
        match (result, number_of(instruction.op0_register())) {
            (Some(value), _) if instruction.mnemonic() == Mnemonic::Push => {
                self.store(stack.moved(pushed), value)
            }
            (Some(value), None) if instruction.memory_size().size() == 8 => {
                self.store(address, value)
            }
            (Some(value), Some(number)) => {
                self.state.registers[number as usize] = value;
                if let Some(origin) =
                    value.terms().next().filter(|&it| before.terms().next() == Some(it))
                {
                    let step = &mut self.facts.entry(origin).or_default().step;
                    *step = (*step).max(value.offset.wrapping_sub(before.offset).saturating_abs());
                }
            }
            _ => {}
        }
        access
    }

    fn add_call(&mut self, instruction: &Instruction) -> [Value; 6] {
        let arguments = ARGUMENTS.map(|it| self.state.registers[it as usize]);
        let target = Some(instruction.near_branch_target()).filter(|&it| it != 0);
        self.calls.insert(instruction.next_ip(), Call { target, arguments });
        arguments
    }

    fn call(&mut self, instruction: &Instruction) {
        self.add_call(instruction).into_iter().for_each(|it| self.forget(it, REACH));
        for number in (0..REGISTERS as Register).filter(|it| !PRESERVED.contains(it)) {
            self.state.registers[number as usize] =
                self.origins.value(Origin::Other(instruction.ip(), number));
        }
    }
}
