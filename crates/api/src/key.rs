//! Arguments and counters.

use crate::backend::{self, Number, c_string};

/// Names an argument.
#[derive(Debug)]
pub struct Key {
    name: &'static str,
    number: Number,
}

/// The value of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A floating-point number.
    Float(f64),
    /// Text, which is cut at a zero byte, or at 4096 bytes and then ends in `…`.
    Text(&'a str),
}

macro_rules! values {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value as _)
            }
        }
    )*)*};
}

values! {
    Int: i8, i16, i32, i64, isize;
    Uint: bool, u8, u16, u32, u64, usize;
    Float: f32, f64;
    Text: &'a str;
}

impl Key {
    /// A key for a `static`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, number: Number::unknown() }
    }

    /// Attaches a value to the instant that this thread marked just before, or else to its latest
    /// open span.
    pub fn attach<'a>(&self, value: impl Into<Value<'a>>) {
        if crate::is_recording() {
            value.into().attach_as(self.number.get(|_| backend::key(self.name)));
        }
    }
}

impl Value<'_> {
    pub(crate) fn attach_as(self, key: u32) {
        let backend = backend::get();
        match self {
            Value::Int(value) => (backend.weftline_arg_int)(key, value),
            Value::Uint(value) => (backend.weftline_arg_uint)(key, value),
            Value::Float(value) => (backend.weftline_arg_double)(key, value),
            // SAFETY: the string outlives the call.
            Value::Text(value) => unsafe {
                (backend.weftline_arg_string)(key, c_string(value).as_ptr())
            },
        }
    }
}

/// A value of this process that changes over time.
#[derive(Debug)]
pub struct Counter {
    name: &'static str,
    unit: &'static str,
    number: Number,
}

impl Counter {
    /// A counter for a `static`. The unit may be empty.
    pub const fn new(name: &'static str, unit: &'static str) -> Self {
        Self { name, unit, number: Number::unknown() }
    }

    /// Records its current value.
    pub fn record(&self, value: f64) {
        (backend::get().weftline_count)(self.number(), value)
    }

    pub(crate) fn number(&self) -> u32 {
        // SAFETY: the strings outlive the call.
        self.number.get(|backend| unsafe {
            (backend.weftline_counter)(c_string(self.name).as_ptr(), c_string(self.unit).as_ptr())
        })
    }
}
