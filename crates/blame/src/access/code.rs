//! A function's instructions for x86-64, and the ways between them.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::binary::{Binary, Function};

/// So many quick instructions may end together with a slow one before them.
const MAX_QUICK: usize = 4;

/// Instructions that run one after another.
pub struct Block {
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
    predecessors: Vec<usize>,
}

pub struct Code {
    /// In the order of their addresses.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
}

/// The operand by which an instruction reads or writes memory.
pub fn memory_operand(instruction: &Instruction) -> Option<u32> {
    let is_memory =
        |&it: &u32| matches!(instruction.op_kind(it), OpKind::Memory | OpKind::MemoryESRDI);
    (0..instruction.op_count())
        .find(is_memory)
        .filter(|_| ![Mnemonic::Lea, Mnemonic::Nop].contains(&instruction.mnemonic()))
}

/// Whether it takes one cycle at most, if it does not use memory.
fn is_quick(instruction: &Instruction) -> bool {
    use Mnemonic::{Add, Cmp, Dec, Inc, Jmp, Lea, Mov, Nop, Sub, Test};
    instruction.is_jcc_short_or_near()
        || [Add, Cmp, Dec, Inc, Jmp, Lea, Mov, Nop, Sub, Test].contains(&instruction.mnemonic())
}

impl Code {
    pub fn of(function: &Function, binary: &Binary) -> Self {
        let decode = |range: &Range<u64>| {
            Decoder::with_ip(
                64,
                binary.code(range).unwrap_or_default(),
                range.start,
                DecoderOptions::NONE,
            )
        };
        let mut instructions = Vec::from_iter(function.ranges.iter().flat_map(decode));
        instructions.sort_by_key(Instruction::ip);
        let mut code = Self { instructions, blocks: Vec::new() };
        let mut starts = Vec::from_iter(function.ranges.iter().filter_map(|it| code.at(it.start)));
        for (at, instruction) in code.instructions.iter().enumerate() {
            if !matches!(
                instruction.flow_control(),
                FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall
            ) {
                starts
                    .extend([at + 1].into_iter().chain(code.at(instruction.near_branch_target())));
            }
        }
        starts.push(code.instructions.len());
        starts.sort_unstable();
        starts.dedup();
        let block = |it: &[usize]| Block {
            instructions: it[0]..it[1],
            successors: Vec::new(),
            predecessors: Vec::new(),
        };
        code.blocks = starts.windows(2).map(block).collect();
        code.connect();
        code
    }

    fn last_of(&self, block: usize) -> &Instruction {
        &self.instructions[self.blocks[block].instructions.end - 1]
    }

    fn connect(&mut self) {
        let mut tables = Vec::new();
        for from in 0..self.blocks.len() {
            let last = self.last_of(from);
            let targets = match last.flow_control() {
                FlowControl::Return | FlowControl::Exception | FlowControl::IndirectBranch => {
                    vec![]
                }
                FlowControl::UnconditionalBranch => vec![last.near_branch_target()],
                FlowControl::ConditionalBranch => vec![last.near_branch_target(), last.next_ip()],
                _ => vec![last.next_ip()],
            };
            tables.extend((last.flow_control() == FlowControl::IndirectBranch).then_some(from));
            for to in Vec::from_iter(targets.into_iter().filter_map(|it| self.block_at(it))) {
                self.blocks[from].successors.push(to);
                self.blocks[to].predecessors.push(from);
            }
        }
        // The cases of a `switch` are the blocks that nothing else leads to, each of the jump before it.
        for case in 1..self.blocks.len() {
            if let Some(&jump) = tables[..tables.partition_point(|&it| it < case)].last()
                && self.blocks[case].predecessors.is_empty()
            {
                self.blocks[jump].successors.push(case);
            }
        }
    }

    /// The instruction that begins at an address.
    pub fn at(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, Instruction::ip).ok()
    }

    pub fn block_at(&self, address: u64) -> Option<usize> {
        self.blocks.binary_search_by_key(&self.at(address)?, |it| it.instructions.start).ok()
    }

    /// The blocks that can be reached from one, each after those that lead to it from outside a loop.
    pub fn reverse_postorder(&self, first: usize) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut pending = vec![(first, 0)];
        is_seen[first] = true;
        while let Some((block, next)) = pending.pop() {
            let Some(&successor) = self.blocks[block].successors.get(next) else {
                order.push(block);
                continue;
            };
            pending.push((block, next + 1));
            if !std::mem::replace(&mut is_seen[successor], true) {
                pending.push((successor, 0));
            }
        }
        order.reverse();
        order
    }

    /// The instruction with a memory operand that a sample at an address has waited for. A timer's
    /// interrupt is taken once the slow instruction has ended, and so has the address of a later one.
    pub fn waited_for(&self, address: u64) -> Option<usize> {
        let at = self.at(address)?;
        // These can be interrupted halfway.
        if self.instructions[at].is_string_instruction() || self.instructions[at].is_vsib() {
            return Some(at);
        }
        // Of the ways into a block, a loop's is taken most often.
        let before = |&at: &usize| match self.block_at(self.instructions[at].ip()) {
            Some(block) => self.blocks[block]
                .predecessors
                .last()
                .map(|&it| self.blocks[it].instructions.end - 1),
            None => at.checked_sub(1),
        };
        let mut earlier = std::iter::successors(before(&at), before).take(MAX_QUICK + 1);
        let slow = earlier.find(|&it| {
            memory_operand(&self.instructions[it]).is_some() || !is_quick(&self.instructions[it])
        })?;
        memory_operand(&self.instructions[slow])?;
        // A page fault has the address of its own instruction, and is likelier than a wait for a scalar.
        let is_scalar = |it: &Instruction| {
            [Register::RIP, Register::RSP].contains(&it.memory_base())
                && it.memory_index() == Register::None
        };
        let own = &self.instructions[at];
        let faults = memory_operand(own) == Some(0)
            && !is_scalar(own)
            && is_scalar(&self.instructions[slow]);
        Some(if faults { at } else { slow })
    }
}
