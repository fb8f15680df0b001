//! Builds one function's dependence graph, and its summary.
//!
//! The first nodes are its instructions, and the next its parameters.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{Control, Write, Writes};
use super::link::Linked;
use super::memory::{MemoryRange, Origin};
use super::pointers::{Detail, Pointing, byte_count};
use super::summary::{Effect, Exposure, Input, Output, Summary};
use super::table::Behaviour;
use super::targets::{Invocation, Targets};
use crate::ir::{Body, Op, UNBOUNDED, Value};
use crate::program::{Call, Location, Node, RESULT, Role, Search};

pub struct Graph<'a> {
    pub pointing: Pointing<'a>,
    pub nodes: Vec<Node>,
    pub calls: Vec<Call>,
    pub writes: Writes,
    /// Each buffer that is sent, with its node.
    pub buffers: Vec<(u32, MemoryRange)>,
    body: &'a Body,
    control: &'a Control<'a>,
    /// For each instruction, the node of its value. A call's own node is only that it is made.
    values: Vec<u32>,
    /// For each value that is a variable's, the store that says so. Its other uses are other statements.
    named: FxHashMap<u32, u32>,
    /// The node, its instruction, and what it reads.
    reads: Vec<(u32, u32, MemoryRange)>,
    inputs: FxHashMap<Input, u32>,
}

impl<'a> Graph<'a> {
    /// `locations` has one for each instruction. `None` if it takes more effort than `detail` allows.
    pub fn of(
        linked: &'a Linked,
        control: &'a Control<'a>,
        locations: &[Location],
        targets: &[Targets],
        summaries: &[Summary],
        detail: Detail,
    ) -> Option<Self> {
        let body = control.body;
        let (calls, writes, buffers, named, reads, inputs) = Default::default();
        let mut graph = Self {
            pointing: Pointing::of(linked, control, targets, summaries, detail),
            nodes: locations.iter().map(|&location| Node { location, ..Node::default() }).collect(),
            values: (0..locations.len() as u32).collect(),
            calls,
            writes,
            buffers,
            body,
            control,
            named,
            reads,
            inputs,
        };
        for place in 0..body.signature.len().saturating_sub(1) as u32 {
            graph.input(Input::Argument(place));
        }
        let declared: FxHashSet<_> =
            body.declarations.iter().filter_map(|it| it.address.instruction()).collect();
        for (index, instruction) in (0..).zip(&body.instructions) {
            match (&instruction.op, &instruction.operands[..]) {
                (Op::Call { .. }, _) => graph.values[index as usize] = graph.add_beside(index),
                (Op::Store { .. }, &[Value::Result(variable), Value::Result(value)])
                    if declared.contains(&variable) =>
                {
                    graph.named.insert(value, index);
                }
                _ => {}
            }
        }
        for index in control.instructions() {
            (!graph.pointing.has_given_up()).then_some(())?;
            graph.add_instruction(index);
            for invocation in &targets[index as usize].invocations {
                let callee = invocation.function as usize;
                let is_library = linked.functions[callee].is_library;
                graph.add_invocation(index, invocation, &summaries[callee], is_library);
            }
            if let Some(behaviour) = targets[index as usize].opaque {
                graph.add_opaque(index, behaviour);
            }
        }
        // Each read may be compared with each write to its object.
        let writes =
            |place: MemoryRange| graph.writes.by_object.get(&place.object).map_or(0, Vec::len);
        graph.pointing.memory.changes.effort +=
            graph.reads.iter().map(|it| 1 + writes(it.2)).sum::<usize>();
        (!graph.pointing.has_given_up()).then_some(())?;
        graph.connect_reads(&declared);
        Some(graph)
    }

    /// A new node at an instruction's place.
    fn add_beside(&mut self, index: u32) -> u32 {
        self.nodes.push(Node { location: self.nodes[index as usize].location, ..Node::default() });
        self.nodes.len() as u32 - 1
    }

    fn input(&mut self, input: Input) -> u32 {
        *self.inputs.entry(input).or_insert_with(|| {
            self.nodes.push(Node::default());
            self.nodes.len() as u32 - 1
        })
    }

    fn need(&mut self, node: u32, needed: u32, is_operand: bool) {
        let Node { needs, operands, .. } = &mut self.nodes[node as usize];
        needs.push(needed);
        if is_operand {
            let last = needs.len() - 1;
            needs.swap(*operands as usize, last);
            *operands += 1;
        }
    }

    fn need_value(&mut self, node: u32, value: Value, is_operand: bool) {
        match value {
            Value::Result(index) => {
                let is_own = self.named.get(&index).is_none_or(|store| *store == node);
                self.need(node, self.values[index as usize], is_operand && is_own);
            }
            Value::Parameter(place) => {
                let parameter = self.input(Input::Argument(place));
                self.need(node, parameter, false);
            }
            _ => {}
        }
    }

    fn access(&mut self, address: Value, size: u32) -> Vec<MemoryRange> {
        self.pointing.targets(address).into_iter().map(|it| it.part(0, size)).collect()
    }

    fn read(&mut self, node: u32, index: u32, places: Vec<MemoryRange>) {
        self.pointing.memory.changes.effort += 10 * places.len();
        self.reads.extend(places.into_iter().map(|place| (node, index, place)));
    }

    fn write(&mut self, node: u32, instruction: u32, places: Vec<MemoryRange>, replaces: bool) {
        let replaces = replaces && places.len() == 1;
        self.pointing.memory.changes.effort += 10 * places.len();
        for place in places {
            self.writes.add(Write { instruction, node, place, replaces });
        }
    }

    fn add_instruction(&mut self, index: u32) {
        let (instruction, control) = (&self.body.instructions[index as usize], self.control);
        let operands = &instruction.operands[..];
        let is_call = matches!(instruction.op, Op::Call { .. });
        operands[..if is_call { 1 } else { operands.len() }]
            .iter()
            .for_each(|it| self.need_value(index, *it, true));
        match instruction.op {
            Op::Load { size, .. } => {
                let places = self.access(operands[0], size);
                return self.read(index, index, places);
            }
            Op::Store { size } | Op::Update { size } => {
                let places = self.access(operands[0], size);
                if matches!(instruction.op, Op::Update { .. }) {
                    self.read(index, index, places.clone());
                }
                self.write(index, index, places, self.pointing.is_exact(operands[0]));
            }
            Op::Phi(ref blocks) => {
                for branch in blocks.iter().flat_map(|block| control.last(*block)) {
                    self.need(index, branch, false);
                }
            }
            Op::Branch if operands.is_empty() => self.nodes[index as usize].role = Role::Jump,
            Op::Return if operands.is_empty() => self.nodes[index as usize].role = Role::Exit,
            Op::Return => self.nodes[index as usize].outputs.push(RESULT),
            Op::Branch | Op::Call { .. } => {}
            // A value matters only through an instruction that has its own deciders.
            _ => return,
        }
        for &branch in &control.deciders[control.block_of[index as usize] as usize] {
            self.need(index, branch, false);
        }
    }

    /// A library's function counts as a part of the statement that calls it.
    fn add_invocation(
        &mut self,
        index: u32,
        invocation: &Invocation,
        summary: &Summary,
        is_library: bool,
    ) {
        let mapped = self.pointing.invoke(index, invocation, summary);
        let here = |place: MemoryRange| {
            let objects = mapped[place.object as usize].iter();
            Vec::from_iter(objects.map(|it| it.part(place.offset, place.size)))
        };
        let first_input = self.nodes.len() as u32;
        for input in &summary.inputs {
            self.nodes.push(Node::default());
            let node = self.nodes.len() as u32 - 1;
            match *input {
                Input::Memory(place) => self.read(node, index, here(place)),
                Input::Argument(place) => self.need_value(node, invocation.argument(place), true),
            }
        }
        let (location, callee) = (self.nodes[index as usize].location, invocation.function);
        let (first, outputs) = (self.nodes.len() as u32, summary.outputs.len() as u32);
        self.calls.push(Call { location, callee, first, outputs });
        for (number, (effect, Output { replaces, inputs })) in (0..).zip(&summary.outputs) {
            let node = self.add_beside(index);
            self.nodes[node as usize].callee = Some((callee, number));
            match *effect {
                Effect::Sends(place) => {
                    self.add_buffer(node, here(place));
                    continue;
                }
                Effect::Writes(place) => {
                    let is_exact = match summary.memory.objects[place.object as usize].origin {
                        Origin::Parameter(at) => self.pointing.is_exact(invocation.argument(at)),
                        _ => true,
                    };
                    self.write(
                        node,
                        index,
                        here(place),
                        *replaces && is_exact && invocation.returns,
                    );
                }
                Effect::Returns => self.need(self.values[index as usize], node, true),
            }
            self.need(node, index, true);
            let is_operand = is_library || *effect == Effect::Returns;
            inputs.iter().for_each(|input| self.need(node, first_input + input, is_operand));
        }
    }

    fn add_buffer(&mut self, node: u32, places: Vec<MemoryRange>) {
        self.nodes[node as usize].role = Role::Buffer;
        self.buffers.extend(places.into_iter().map(|place| (node, place)));
    }

    /// All that it writes and returns depends on all its arguments, and on what they point to.
    fn add_opaque(&mut self, index: u32, behaviour: Behaviour) {
        let instruction = &self.body.instructions[index as usize];
        let (Op::Call { read_only, .. }, [_, arguments @ ..]) =
            (&instruction.op, &instruction.operands[..])
        else {
            return;
        };
        let (node, writes) = (self.values[index as usize], behaviour.writes.unwrap_or(!read_only));
        let size = byte_count(behaviour.length.and_then(|place| arguments.get(place).copied()));
        let is_written = |place: usize| writes.unbounded_shr(place as u32) & 1 != 0;
        self.need(node, index, true);
        for (place, &argument) in arguments.iter().enumerate() {
            self.need_value(node, argument, true);
            let places = self.access(argument, size);
            if is_written(place) {
                let replaces = size != UNBOUNDED && self.pointing.is_exact(argument);
                self.write(node, index, places.clone(), replaces);
            }
            if !is_written(place) || behaviour.length.is_none() {
                self.read(node, index, places);
            }
        }
        if behaviour.sends {
            let mut buffers =
                arguments.iter().enumerate().filter(|it| it.0 == 0 || is_written(it.0));
            let places = buffers
                .find_map(|it| Some(self.access(*it.1, UNBOUNDED)).filter(|it| !it.is_empty()));
            let node = self.add_beside(index);
            self.add_buffer(node, places.unwrap_or_default());
        }
    }

    /// `declared` are the `alloca`s that are variables. The others hold parts of statements.
    fn connect_reads(&mut self, declared: &FxHashSet<u32>) {
        self.writes.sort();
        for (node, index, place) in std::mem::take(&mut self.reads) {
            let (writers, is_open) = self.writes.seen_by(self.control, index, place);
            let object = &self.pointing.memory.objects[place.object as usize];
            let is_temporary =
                matches!(object.origin, Origin::Stack(it) if !declared.contains(&it));
            if is_open && object.is_outer {
                let input = self.input(Input::Memory(place));
                self.need(node, input, false);
            }
            writers.into_iter().for_each(|writer| self.need(node, writer, is_temporary));
        }
        for Node { needs, operands, .. } in &mut self.nodes {
            let mut others = needs.split_off(*operands as usize);
            others.sort_unstable();
            others.dedup();
            needs.append(&mut others);
        }
    }

    /// Adds to the summary what callers can see, and marks the nodes of its outputs.
    pub fn summarise(&mut self, summary: &mut Summary) {
        summary.output(Effect::Returns);
        let memory = &self.pointing.memory;
        let exposure = Exposure::of(memory, self.pointing.result, summary);
        let returns = Vec::from_iter(self.control.returns());
        let mut nodes = FxHashMap::from_iter([(RESULT, returns.clone())]);
        let written = self.writes.by_object.values().flatten().map(|it| (it.place, it.node, false));
        let sent = self.buffers.iter().map(|it| (it.1, it.0, true));
        for (place, node, is_buffer) in written.chain(sent).sorted_unstable() {
            let effect = if is_buffer { Effect::Sends } else { Effect::Writes };
            let output = exposure.place(place, summary).and_then(|it| summary.output(effect(it)));
            let Some(output) = output else { continue };
            let own = nodes.entry(output).or_default();
            let origin = memory.objects[place.object as usize].origin;
            if own.is_empty() && matches!(origin, Origin::Parameter(_) | Origin::Global(_)) {
                summary.outputs[output as usize].replaces =
                    returns.iter().all(|it| !self.writes.seen_by(self.control, *it, place).1);
            }
            own.push(node);
            self.nodes[node as usize].outputs.push(output);
        }
        let inputs = FxHashMap::from_iter(self.inputs.iter().map(|(input, node)| (*node, *input)));
        let mut search = Search::default();
        for (output, seeds) in nodes {
            let slice = search.from(seeds, |node| self.nodes[node as usize].needs.iter().copied());
            let number = |input: &Input| {
                let input = match *input {
                    Input::Memory(place) => Input::Memory(exposure.place(place, summary)?),
                    argument => argument,
                };
                summary.input(input)
            };
            let found =
                slice.iter().filter_map(|node| inputs.get(node)).filter_map(number).collect();
            summary.outputs[output as usize].inputs = found;
        }
    }
}
