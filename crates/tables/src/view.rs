//! A batch's column by its type, for the writers of files.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, BooleanArray, StringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

pub struct View<'a> {
    nulls: Option<&'a NullBuffer>,
    pub values: Values<'a>,
}

pub enum Values<'a> {
    Int(&'a [i64]),
    Uint(&'a [u64]),
    Float(&'a [f64]),
    Flag(&'a BooleanArray),
    Name { codes: &'a [i32], words: &'a StringArray },
    Text(&'a StringArray),
}

impl<'a> View<'a> {
    pub fn of(array: &'a ArrayRef) -> Self {
        let values = match array.data_type() {
            DataType::Int64 => Values::Int(array.as_primitive::<Int64Type>().values()),
            DataType::UInt64 => Values::Uint(array.as_primitive::<UInt64Type>().values()),
            DataType::Float64 => Values::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Boolean => Values::Flag(array.as_boolean()),
            DataType::Utf8 => Values::Text(array.as_string()),
            _ => {
                let names = array.as_dictionary::<Int32Type>();
                Values::Name { codes: names.keys().values(), words: names.values().as_string() }
            }
        };
        Self { nulls: array.nulls(), values }
    }

    /// Whether a row has a value.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.nulls.is_none_or(|nulls| nulls.is_valid(row))
    }
}
