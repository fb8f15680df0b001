//! The sizes of IR types and the places of their fields, on a 64-bit processor.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::tokens::{self, enclosed, parts};

/// Types that nest deeper are taken to be empty.
const MAX_DEPTH: u32 = 64;

pub enum Form {
    Void,
    Number,
    Pointer,
    Array(Rc<Type>),
    /// Each field with its offset.
    Record(Vec<(u64, Rc<Type>)>),
}

pub struct Type {
    pub size: u64,
    align: u64,
    pub form: Form,
}

impl Type {
    fn plain(size: u64, form: Form) -> Rc<Self> {
        Rc::new(Self { size, align: size.clamp(1, 16), form })
    }

    /// Appends the offsets of the pointers in a value of it.
    pub fn pointers(&self, base: u64, offsets: &mut Vec<u32>) {
        match &self.form {
            Form::Pointer => offsets.push(base as u32),
            Form::Array(element) => element.pointers(base, offsets),
            Form::Record(fields) if self.size <= 256 => {
                for (offset, field) in fields.iter().filter(|it| it.1.size > 0) {
                    field.pointers(base + offset, offsets);
                }
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Types<'a> {
    /// What follows `type` in each named one's line.
    pub named: FxHashMap<&'a str, &'a str>,
    known: RefCell<FxHashMap<&'a str, Rc<Type>>>,
}

fn scalar(word: &str) -> Option<(u64, Form)> {
    Some(match word {
        "void" | "metadata" | "token" | "opaque" => (0, Form::Void),
        "ptr" => (8, Form::Pointer),
        "half" | "bfloat" => (2, Form::Number),
        "float" => (4, Form::Number),
        "double" => (8, Form::Number),
        "x86_fp80" | "fp128" | "ppc_fp128" => (16, Form::Number),
        _ => {
            let bits: u32 = word.strip_prefix('i')?.parse().ok()?;
            (u64::from(bits.div_ceil(8).next_power_of_two()), Form::Number)
        }
    })
}

impl<'a> Types<'a> {
    /// The first type among the tokens. Attributes and flags before it are passed over.
    pub fn first(&self, tokens: &[&'a str]) -> Rc<Type> {
        self.first_within(tokens, 0)
    }

    fn first_within(&self, mut tokens: &[&'a str], depth: u32) -> Rc<Type> {
        while let Some((&first, mut rest)) = tokens.split_first().filter(|_| depth < MAX_DEPTH) {
            let mut inner = &[][..];
            if tokens::nesting(first) > 0 {
                let Some(found) = enclosed(tokens) else { break };
                (inner, rest) = found;
            }
            if matches!(first, "{" | "[" | "<") || first.starts_with('%') || scalar(first).is_some()
            {
                // Before LLVM 15 a pointer names its target, which may be a function.
                let after = rest.first().filter(|it| **it == "(").and_then(|_| enclosed(rest));
                if after.map_or(rest, |it| it.1).first() == Some(&"*") {
                    return Type::plain(8, Form::Pointer);
                }
                return self.make(first, inner, depth + 1);
            }
            tokens = rest;
        }
        Type::plain(0, Form::Void)
    }

    fn make(&self, first: &'a str, inner: &[&'a str], depth: u32) -> Rc<Type> {
        match (first, inner) {
            ("{", _) => self.record(inner, false, depth),
            ("<", ["{", fields @ .., "}"]) => self.record(fields, true, depth),
            ("[" | "<", [count, _, element @ ..]) => {
                let element = self.first_within(element, depth);
                let size = element.size.saturating_mul(count.parse().unwrap_or(1)).min(1 << 48);
                let align =
                    if first == "<" { size.max(1).next_power_of_two() } else { element.align };
                Rc::new(Type {
                    size: size.next_multiple_of(align),
                    align,
                    form: Form::Array(element),
                })
            }
            _ => {
                if let Some(known) = self.known.borrow().get(first) {
                    return known.clone();
                }
                let (size, form) = scalar(first).unwrap_or((0, Form::Void));
                let mut made = Type::plain(size, form);
                if let Some(text) = self.named.get(first) {
                    // One that contains itself is empty there.
                    self.known.borrow_mut().insert(first, made);
                    made = self.first_within(&tokens::of(text), depth);
                }
                self.known.borrow_mut().insert(first, made.clone());
                made
            }
        }
    }

    fn record(&self, inner: &[&'a str], is_packed: bool, depth: u32) -> Rc<Type> {
        let (mut size, mut align, mut fields) = (0u64, 1, Vec::new());
        for field in parts(inner).map(|part| self.first_within(part, depth)) {
            let own = if is_packed { 1 } else { field.align };
            let offset = size.next_multiple_of(own);
            (size, align) = ((offset + field.size).min(1 << 48), align.max(own));
            fields.push((offset, field));
        }
        Rc::new(Type { size: size.next_multiple_of(align), align, form: Form::Record(fields) })
    }
}
