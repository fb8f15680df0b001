//! Finds what each call runs: directly, through a pointer, or by handing a body to a runtime.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::link::{Linked, is_scheduler};
use super::table::{self, Behaviour};
use crate::ir::{Body, Instruction, Op, Value};
use crate::program::Search;
use crate::sorted;

/// A call through a pointer that more functions fit is taken for one with no IR.
pub const MAX_TARGETS: usize = 16;
/// A pointer to a function is followed through this many callers.
const MAX_CALLERS: u32 = 4;

pub struct Invocation {
    pub function: u32,
    pub arguments: Vec<Value>,
    /// Whether its result is the call's.
    pub returns: bool,
}

impl Invocation {
    pub fn argument(&self, place: u32) -> Value {
        self.arguments.get(place as usize).copied().unwrap_or(Value::Nothing)
    }
}

#[derive(Default)]
pub struct Targets {
    pub invocations: Vec<Invocation>,
    /// What it does besides.
    pub opaque: Option<Behaviour>,
}

/// Follows a value back through casts, and through variables that are set once.
fn origin(body: &Body, mut value: Value) -> Value {
    for _ in 0..16 {
        let Value::Result(index) = value else { break };
        let instruction = &body.instructions[index as usize];
        value = match (&instruction.op, &instruction.operands[..]) {
            (Op::Copy, &[operand]) => operand,
            (Op::Load { .. }, &[address @ Value::Result(at)])
                if matches!(body.instructions[at as usize].op, Op::Alloca) =>
            {
                let is_store = |it: &&Instruction| {
                    matches!(it.op, Op::Store { .. }) && it.operands[0] == address
                };
                let Ok(only) = body.instructions.iter().filter(is_store).exactly_one() else {
                    break;
                };
                only.operands[1]
            }
            _ => break,
        };
    }
    value
}

/// The slot of the virtual table that a value is loaded from.
fn slot(body: &Body, value: Value) -> Option<u32> {
    let at = |value: Value| body.instructions.get(value.instruction()? as usize);
    let load = at(value).filter(|it| matches!(it.op, Op::Load { .. }))?;
    match at(load.operands[0])?.op {
        Op::Shift(shift) => Some(shift.slot),
        _ => Some(0),
    }
}

pub struct Finder<'a> {
    linked: &'a Linked<'a>,
    /// The direct calls of each function: the caller and the instruction.
    callers: FxHashMap<u32, Vec<(u32, usize)>>,
    /// The functions whose addresses are taken, by signature.
    addressed: FxHashMap<&'a str, Vec<(u32, Option<u32>)>>,
    behaviours: FxHashMap<u32, Behaviour>,
}

impl<'a> Finder<'a> {
    pub fn new(linked: &'a Linked<'a>) -> Self {
        let (callers, addressed, behaviours) = Default::default();
        let mut finder = Self { linked, callers, addressed, behaviours };
        for (caller, function) in (0..).zip(&linked.functions) {
            for (index, call) in function.body.instructions.iter().enumerate() {
                if let Op::Call { .. } = call.op
                    && let Some(callee) = linked.function_at(call.operands[0])
                {
                    finder.callers.entry(callee).or_default().push((caller, index));
                }
            }
        }
        for &(symbol, slot) in &linked.addressed {
            if let Some(function) = linked.symbols[symbol as usize].function {
                let signature = &linked.functions[function as usize].body.signature;
                finder.addressed.entry(signature).or_default().push((function, slot));
            }
        }
        finder
    }

    /// The functions that a value is known to be one of.
    fn known(&self, function: u32, value: Value, depth: u32) -> Option<Vec<u32>> {
        match origin(&self.linked.functions[function as usize].body, value) {
            Value::Parameter(place) if depth < MAX_CALLERS => {
                let callers = self.callers.get(&function).filter(|it| it.len() <= MAX_TARGETS)?;
                let passed = |&(caller, index): &(u32, usize)| {
                    let call = &self.linked.functions[caller as usize].body.instructions[index];
                    self.known(caller, *call.operands.get(place as usize + 1)?, depth + 1)
                };
                Some(callers.iter().map(passed).collect::<Option<Vec<_>>>()?.concat())
            }
            value => Some(vec![self.linked.function_at(value)?]),
        }
    }

    fn candidates(&self, function: u32, callee: Value, signature: &str) -> Vec<u32> {
        let found = self.known(function, callee, 0).unwrap_or_else(|| {
            let slot = slot(&self.linked.functions[function as usize].body, callee);
            let all = self.addressed.get(signature).into_iter().flatten();
            all.filter(|it| it.1.is_none() || it.1 == slot).map(|it| it.0).collect()
        });
        let found = sorted(found);
        if found.len() > MAX_TARGETS { Vec::new() } else { found }
    }

    /// The body that a function of OpenMP or pthreads is given, and its arguments.
    fn handed(
        &self,
        function: u32,
        name: &str,
        arguments: &[Value],
    ) -> Option<(Value, Vec<Value>)> {
        let numbers = [Value::Nothing; 2].into_iter();
        Some(match (name, arguments) {
            ("__kmpc_fork_call" | "__kmpc_fork_teams", [_, _, body, rest @ ..])
            | ("__kmpc_fork_call_if", [_, _, body, _, rest @ ..]) => {
                (*body, numbers.chain(rest.iter().copied()).collect())
            }
            (
                "__kmpc_omp_task"
                | "__kmpc_omp_task_with_deps"
                | "__kmpc_taskloop"
                | "__kmpc_taskloop_5",
                [_, _, task, ..],
            ) => {
                let body = &self.linked.functions[function as usize].body;
                let made = origin(body, *task).instruction()?;
                (*body.instructions[made as usize].operands.get(6)?, vec![Value::Nothing, *task])
            }
            ("pthread_create", [_, _, routine, argument]) => (*routine, vec![*argument]),
            _ => return None,
        })
    }

    /// The closures that a library runs for a call in the end, behind code with no IR or on its pool.
    /// What they capture follows in the call's arguments.
    fn closures(&self, library: u32, arguments: &[Value]) -> Vec<Invocation> {
        let Linked { symbols, functions, .. } = self.linked;
        let parsed = &functions[library as usize];
        let name = symbols[parsed.symbol as usize].name;
        let has_owner =
            name.starts_with("_ZNSt6threadC") || (name.contains("Scope") && name.contains("spawn"));
        if !parsed.is_library || !(has_owner || name.contains("5spawn17h") || is_scheduler(name)) {
            return Vec::new();
        }
        let own = |symbol: u32| {
            symbols[symbol as usize].function.filter(|it| !functions[*it as usize].is_library)
        };
        let next = |symbol: u32| {
            symbols[symbol as usize].names.iter().copied().filter(move |_| own(symbol).is_none())
        };
        let reached = Search::default().from([parsed.symbol], next).into_iter();
        let bodies =
            reached.filter(|it| !symbols[*it as usize].name.contains("4drop")).filter_map(own);
        let bodies = bodies.take(2).sorted_by_cached_key(|it| {
            self.linked
                .debug(&functions[*it as usize])
                .map(|it| (it.number("line"), it.text("name")))
        });
        let skipped = usize::from(parsed.body.has_result_room) + usize::from(has_owner);
        // A task's name comes before them, as an address and perhaps a length.
        let is_name = |it: &&Value| {
            name.contains("_as17h") && matches!(it, Value::Global(..) | Value::Number(_))
        };
        let mut captured = arguments.iter().skip(skipped).skip_while(is_name).copied();
        let invocation = |function: u32| {
            let Body { has_result_room, signature, .. } = &functions[function as usize].body;
            let room = has_result_room.then_some(Value::Nothing).into_iter();
            let arguments = room.chain(&mut captured).take(signature.len() - 1).collect();
            Invocation { function, arguments, returns: false }
        };
        bodies.map(invocation).collect()
    }

    /// For each instruction of a function.
    pub fn of(&mut self, function: u32) -> Vec<Targets> {
        let instructions = &self.linked.functions[function as usize].body.instructions;
        instructions.iter().map(|it| self.targets(function, it)).collect()
    }

    fn targets(
        &mut self,
        function: u32,
        Instruction { op, operands, .. }: &Instruction,
    ) -> Targets {
        let (Op::Call { signature, .. }, [callee, arguments @ ..]) = (op, &operands[..]) else {
            return Targets::default();
        };
        let Linked { symbols, functions, .. } = self.linked;
        let call = |function| Invocation { function, arguments: arguments.to_vec(), returns: true };
        let (mut invocations, mut opaque) = (Vec::new(), None);
        match (*callee, self.linked.function_at(*callee)) {
            (Value::Global(symbol, _), Some(direct))
                if is_scheduler(symbols[symbol as usize].name) =>
            {
                if !functions[function as usize].is_library {
                    invocations = self.closures(direct, arguments);
                }
                let writes = Some(functions[direct as usize].body.has_result_room.into());
                opaque = Some(Behaviour { writes, ..Behaviour::default() });
            }
            (_, Some(direct)) => {
                invocations
                    .extend([call(direct)].into_iter().chain(self.closures(direct, arguments)));
            }
            (Value::Global(symbol, _), None) => {
                let name = symbols[symbol as usize].name;
                if let Some((body, arguments)) = self.handed(function, name, arguments) {
                    let run = |function| Invocation {
                        function,
                        arguments: arguments.clone(),
                        returns: false,
                    };
                    invocations.extend(self.candidates(function, body, "pp").into_iter().map(run));
                }
                opaque =
                    Some(*self.behaviours.entry(symbol).or_insert_with(|| table::behaviour(name)));
            }
            (Value::Nothing, _) => opaque = Some(Behaviour::default()),
            _ => {
                invocations
                    .extend(self.candidates(function, *callee, signature).into_iter().map(call));
                opaque = invocations.is_empty().then(Behaviour::default);
            }
        }
        Targets { invocations, opaque }
    }
}
