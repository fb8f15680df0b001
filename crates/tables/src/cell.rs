//! How the values of a row go into columns.

use std::collections::BTreeMap;
use std::io;

use arrow_schema::{DataType, Field};
use serde::{Serialize, Serializer};
use weftline_model::{Argument, TaskId};

use crate::batch::{Column, check_length};

/// What a table has one row for.
pub trait Row<'a>: Sized {
    /// Declares the table's columns, in order.
    fn columns(out: &mut impl Columns<'a, Self>);
}

/// Hears of a table's columns. A schema takes their names and types, and a batch their values.
pub trait Columns<'a, R> {
    fn add<C: Cell<'a>>(&mut self, name: &str, value: impl FnOnce(&R) -> C);
}

impl<'a, R> Columns<'a, R> for Vec<Field> {
    fn add<C: Cell<'a>>(&mut self, name: &str, _: impl FnOnce(&R) -> C) {
        self.push(Field::new(name, C::data_type(), C::NULLABLE));
    }
}

/// The type of a column's values.
pub trait Cell<'a> {
    const NULLABLE: bool = false;

    fn data_type() -> DataType;

    /// Adds it to a column of its type, and returns the bytes of text that this took.
    fn put(self, column: &mut Column<'a>) -> io::Result<usize>;
}

/// A number that may take all 64 bits.
pub struct Unsigned(pub u64);

/// A span's or an instant's arguments, which become a JSON object.
pub struct Arguments<'b> {
    keys: &'b [String],
    list: &'b [Argument],
}

impl<'b> Arguments<'b> {
    pub fn of(keys: &'b [String], list: &'b [Argument]) -> Option<Self> {
        (!list.is_empty()).then_some(Self { keys, list })
    }
}

impl Serialize for Arguments<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let named = self.list.iter().map(|each| (&self.keys[each.key.index()], &each.value));
        BTreeMap::from_iter(named).serialize(serializer)
    }
}

macro_rules! cells {
    ($($cell:ty => $column:ident($type:expr), |$value:ident, $values:ident| $put:block)*) => {$(
        impl<'a> Cell<'a> for $cell {
            fn data_type() -> DataType {
                use DataType::*;
                $type
            }

            #[inline]
            fn put(self, column: &mut Column<'a>) -> io::Result<usize> {
                let ($value, Column::$column($values)) = (self, column) else {
                    unreachable!("a column has its field's type")
                };
                Ok($put)
            }
        }
    )*};
}

// Times and counts are signed, so that their differences do not wrap round.
cells! {
    u32 => Int(Int64), |value, values| { values.append_value(value.into()); 0 }
    u64 => Int(Int64), |value, values| {
        values.append_value(value.try_into().map_err(|_| too_large(value))?);
        0
    }
    Unsigned => Uint(UInt64), |value, values| { values.append_value(value.0); 0 }
    TaskId => Uint(UInt64), |value, values| { values.append_value(value.0); 0 }
    f64 => Float(Float64), |value, values| { values.append_value(value); 0 }
    bool => Flag(Boolean), |value, values| { values.append_value(value); 0 }
    &'a str => Name(Dictionary(Int32.into(), Utf8.into())), |value, names| { names.push(value)? }
    Arguments<'_> => Text(Utf8), |value, texts| {
        let before = texts.values_slice().len();
        serde_json::to_writer(&mut *texts, &value)?;
        let length = texts.values_slice().len() - before;
        check_length(length)?;
        // This ends the value that was written.
        texts.append_value([]);
        length
    }
}

impl<'a, C: Cell<'a>> Cell<'a> for Option<C> {
    const NULLABLE: bool = true;

    fn data_type() -> DataType {
        C::data_type()
    }

    #[inline]
    fn put(self, column: &mut Column<'a>) -> io::Result<usize> {
        let Some(cell) = self else {
            column.push_null();
            return Ok(0);
        };
        cell.put(column)
    }
}

#[cold]
fn too_large(value: u64) -> io::Error {
    io::Error::other(format!(
        "the time or count {value} is past 2^63, the most that a table holds; \
         `weftline dump` has no such limit"
    ))
}
