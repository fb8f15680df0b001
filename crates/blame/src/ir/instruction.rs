//! One instruction, as far as it bears on dependences.

use rustc_hash::FxHashMap;

use super::tokens::{self, bare, last_enclosed, parts};
use super::types::{Form, Types};

/// The size of what has no known end.
pub const UNBOUNDED: u32 = u32::MAX;
/// The orderings and scopes of atomics, which come after an operand.
const ORDERINGS: [&str; 7] =
    ["syncscope", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// What is added to a pointer. All elements of an array count as its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    pub offset: i32,
    /// The size of the field that it leads to.
    pub extent: u32,
    /// Whether the pointer is taken for an array, and whether any array is entered.
    pub steps: bool,
    pub is_indexed: bool,
    /// The first index, if it is constant.
    pub slot: u32,
}

impl Shift {
    pub const NONE: Self =
        Self { offset: 0, extent: UNBOUNDED, steps: false, is_indexed: false, slot: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Any constant but the next two.
    Nothing,
    Number(i64),
    /// A symbol's address.
    Global(u32, Shift),
    Parameter(u32),
    Result(u32),
}

impl Value {
    /// The instruction that it is the result of.
    pub fn instruction(self) -> Option<u32> {
        if let Self::Result(index) = self { Some(index) } else { None }
    }
}

/// `pointers` are the offsets of the pointers in a result.
pub enum Op {
    Alloca,
    Load {
        size: u32,
        pointers: Vec<u32>,
    },
    /// Its operands are the address and the value, as are the next one's.
    Store {
        size: u32,
    },
    Update {
        size: u32,
    },
    Shift(Shift),
    /// It points where its operands do.
    Copy,
    /// With the blocks that it comes from.
    Phi(Vec<u32>),
    Extract {
        offset: u32,
        size: u32,
    },
    Insert {
        offset: u32,
    },
    Compute,
    /// The first operand is the callee. `read_only` has a bit for each argument that is marked so.
    Call {
        pointers: Vec<u32>,
        signature: String,
        read_only: u64,
    },
    Branch,
    Return,
}

pub struct Instruction {
    pub op: Op,
    pub operands: Vec<Value>,
    /// Its `DILocation`.
    pub location: Option<u32>,
}

/// What the names in one function stand for.
pub struct LocalNames<'a, 'b> {
    pub types: &'b Types<'a>,
    pub values: FxHashMap<&'a str, Value>,
    pub blocks: FxHashMap<&'a str, u32>,
    pub symbol: &'b mut dyn FnMut(&'a str) -> u32,
}

fn small(size: u64) -> u32 {
    size.try_into().unwrap_or(UNBOUNDED)
}

impl<'a> LocalNames<'a, '_> {
    /// The value with which the tokens end.
    pub fn value(&mut self, tokens: &[&'a str]) -> Value {
        // No compiler writes a longer constant address.
        const LONGEST: usize = 1000;
        match tokens.last().copied().unwrap_or_default() {
            ")" if tokens.len() < LONGEST => match last_enclosed(tokens) {
                Some((before, inner)) if before.contains(&"getelementptr") => {
                    let (own, operands) = self.shift(inner);
                    let Some(&Value::Global(symbol, base)) = operands.first() else {
                        return Value::Nothing;
                    };
                    let offset = base.offset.saturating_add(own.offset);
                    let (extent, is_indexed) =
                        (own.extent.min(base.extent), own.is_indexed || base.is_indexed);
                    Value::Global(symbol, Shift { offset, extent, is_indexed, ..own })
                }
                Some((_, inner)) if inner.contains(&"to") => self.cast(inner),
                _ => Value::Nothing,
            },
            last if last.starts_with('%') => {
                self.values.get(bare(last)).copied().unwrap_or(Value::Nothing)
            }
            last if last.starts_with('@') => Value::Global((self.symbol)(bare(last)), Shift::NONE),
            last => last.parse().map_or(Value::Nothing, Value::Number),
        }
    }

    fn cast(&mut self, tokens: &[&'a str]) -> Value {
        self.value(&tokens[..tokens.iter().rposition(|it| *it == "to").unwrap_or(0)])
    }

    /// From the operands of `getelementptr`.
    fn shift(&mut self, tokens: &[&'a str]) -> (Shift, Vec<Value>) {
        let mut parts = parts(tokens).filter(|part| !part[0].starts_with('!'));
        let source = parts.next().unwrap_or_default();
        let (mut at, mut shift) = (self.types.first(source), Shift::NONE);
        let operands: Vec<_> = parts.map(|part| self.value(part)).collect();
        match operands.get(1) {
            None | Some(Value::Number(0)) => {}
            // Rust and base classes give a field as bytes. A step of one is through text.
            Some(&Value::Number(bytes))
                if source.last() == Some(&"i8") && bytes.unsigned_abs() > 1 =>
            {
                shift.offset = bytes.try_into().unwrap_or(0);
            }
            Some(index) => {
                (shift.steps, shift.is_indexed) = (true, true);
                shift.slot = if let Value::Number(slot) = index { *slot as u32 } else { UNBOUNDED };
            }
        }
        for index in operands.iter().skip(2) {
            at = match (&at.form, index) {
                (Form::Record(fields), &Value::Number(index)) => {
                    let Some((offset, field)) = fields.get(index as usize) else { break };
                    shift.offset =
                        shift.offset.saturating_add((*offset).try_into().unwrap_or(i32::MAX));
                    // An array at a record's end may be longer than its type says.
                    shift.extent = if field.size == 0 { UNBOUNDED } else { small(field.size) };
                    field.clone()
                }
                (Form::Array(element), _) => {
                    shift.is_indexed = true;
                    element.clone()
                }
                _ => break,
            };
        }
        (shift, operands)
    }

    /// The offset and the size of the part of an aggregate that the indexes name.
    fn member(&self, aggregate: &[&'a str], indexes: &[&[&'a str]]) -> (u32, u32) {
        let (mut at, mut offset) = (self.types.first(aggregate), 0);
        for index in indexes.iter().filter_map(|part| part[0].parse::<usize>().ok()) {
            let Form::Record(fields) = &at.form else { break };
            let Some((own, field)) = fields.get(index) else { break };
            (offset, at) = (offset + own, field.clone());
        }
        (small(offset), small(at.size))
    }

    /// A letter for the type of a parameter or a result.
    pub fn class(&self, tokens: &[&'a str]) -> char {
        match self.types.first(tokens).form {
            Form::Void => 'v',
            Form::Pointer => 'p',
            _ if tokens.iter().any(|it| matches!(*it, "float" | "double")) => 'f',
            _ => 'i',
        }
    }

    fn call(&mut self, tokens: &[&'a str]) -> Option<(Op, Vec<Value>)> {
        // The arguments follow the callee. Attributes, bundles and labels follow them.
        let tokens = parts(tokens).next().unwrap_or_default();
        let is_assembly = tokens.contains(&"asm");
        let end = tokens.iter().position(|it| *it == "unwind").unwrap_or(tokens.len());
        let mut tokens = &tokens[..end];
        while *tokens.last()? != ")" {
            tokens = if tokens.ends_with(&["]"]) {
                last_enclosed(tokens)?.0
            } else {
                &tokens[..tokens.len() - 1]
            };
        }
        let (head, arguments) = last_enclosed(tokens)?;
        let parameters = head.iter().rposition(|it| *it == "(").filter(|_| head.contains(&"..."));
        let result = &head[..parameters.unwrap_or(head.len())];
        let (mut pointers, mut signature, mut read_only) =
            (Vec::new(), String::from(self.class(result)), 0);
        self.types.first(head).pointers(0, &mut pointers);
        let mut operands = vec![if is_assembly { Value::Nothing } else { self.value(head) }];
        for (place, argument) in parts(arguments).enumerate() {
            signature.push(self.class(argument));
            let is_kept =
                argument.iter().any(|it| matches!(*it, "readonly" | "readnone" | "byval"));
            read_only |= u64::from(is_kept).unbounded_shl(place as u32);
            operands.push(self.value(argument));
        }
        Some((Op::Call { pointers, signature, read_only }, operands))
    }

    /// `tokens` are what follows any `=`.
    pub fn instruction(&mut self, tokens: &[&'a str]) -> Instruction {
        let location = tokens::debug_reference(tokens);
        let start = usize::from(tokens.first().is_some_and(|it| it.ends_with("tail")));
        let (name, rest) =
            tokens[start..].split_first().map_or(("", &[][..]), |(name, rest)| (*name, rest));
        let (op, operands) = self.known(name, rest).unwrap_or_else(|| {
            let is_local = |pair: &&[&str]| pair[1].starts_with('%') && pair[0] != "label";
            let operands =
                tokens.windows(2).filter(is_local).map(|pair| self.value(pair)).collect();
            let op = match name {
                "br" | "switch" | "indirectbr" => Op::Branch,
                "add" | "sub" | "and" | "or" | "freeze" => Op::Copy,
                _ => Op::Compute,
            };
            (op, operands)
        });
        Instruction { op, operands, location }
    }

    fn known(&mut self, name: &str, tokens: &[&'a str]) -> Option<(Op, Vec<Value>)> {
        let parts = parts(tokens).filter(|part| !part[0].starts_with('!') && part[0] != "align");
        let parts = parts.filter_map(|part| part.split(|it| ORDERINGS.contains(it)).next());
        let parts: Vec<_> = parts.filter(|it| !it.is_empty()).collect();
        let size = |part: &[&'a str]| small(self.types.first(part).size);
        Some(match (name, &parts[..]) {
            ("alloca", [_, count @ ..]) => {
                (Op::Alloca, count.iter().map(|it| self.value(it)).collect())
            }
            ("load", [kind, address, ..]) => {
                let mut pointers = Vec::new();
                self.types.first(kind).pointers(0, &mut pointers);
                (Op::Load { size: size(kind), pointers }, vec![self.value(address)])
            }
            ("store", [value, address, ..]) => {
                (Op::Store { size: size(value) }, vec![self.value(address), self.value(value)])
            }
            ("atomicrmw" | "cmpxchg", [address, .., value]) => {
                (Op::Update { size: size(value) }, vec![self.value(address), self.value(value)])
            }
            ("getelementptr", _) => {
                let (shift, operands) = self.shift(tokens);
                (Op::Shift(shift), operands)
            }
            ("bitcast" | "addrspacecast" | "ptrtoint" | "ptrtoaddr" | "inttoptr", [cast]) => {
                (Op::Copy, vec![self.cast(cast)])
            }
            ("select" | "ret", _) => {
                let operands =
                    parts.iter().filter(|it| **it != ["void"]).map(|it| self.value(it)).collect();
                (if name == "ret" { Op::Return } else { Op::Copy }, operands)
            }
            ("phi", _) => {
                let (mut blocks, mut operands) = (Vec::new(), Vec::new());
                for (_, pair) in parts.iter().filter_map(|part| last_enclosed(part)) {
                    let [value @ .., ",", block] = pair else { continue };
                    blocks.extend(self.blocks.get(bare(block)));
                    operands.push(self.value(value));
                }
                (Op::Phi(blocks), operands)
            }
            ("extractvalue", [whole, indexes @ ..]) => {
                let (offset, size) = self.member(whole, indexes);
                (Op::Extract { offset, size }, vec![self.value(whole)])
            }
            ("insertvalue", [whole, part, indexes @ ..]) => {
                let (offset, _) = self.member(whole, indexes);
                (Op::Insert { offset }, vec![self.value(whole), self.value(part)])
            }
            ("call" | "invoke", _) => self.call(tokens)?,
            _ => return None,
        })
    }
}
