//! How the fields of a row go into columns.

use std::collections::BTreeMap;
use std::io;

use weftline_model::{Argument, TaskId};
use weftline_store::Result;

use crate::{Column, Field, Kind, Values};

/// A struct whose fields are a table's columns.
pub trait Row<'a> {
    const FIELDS: &'static [Field];

    /// Returns the bytes of text that it added.
    fn push(self, columns: &mut [Column<'a>]) -> Result<usize>;
}

/// Declares [`Row`]s.
macro_rules! rows {
    ($($(#[$doc:meta])* struct $row:ident<$($life:lifetime),*> {
        $($field:ident: $cell:ty,)*
    })*) => {$(
        $(#[$doc])*
        pub struct $row<$($life),*> {
            $(pub $field: $cell,)*
        }

        impl<$($life),*> Row<'a> for $row<$($life),*> {
            const FIELDS: &'static [Field] = &[$(Field {
                name: stringify!($field),
                kind: <$cell>::KIND,
                nullable: <$cell>::NULLABLE,
            },)*];

            #[inline]
            fn push(self, columns: &mut [Column<'a>]) -> Result<usize> {
                let [$($field),*] = columns else { unreachable!("a batch has its row's fields") };
                Ok(0 $(+ self.$field.put($field)?)*)
            }
        }
    )*};
}
pub(crate) use rows;

/// The type of a row's field.
pub trait Cell<'a> {
    const KIND: Kind;
    const NULLABLE: bool = false;

    /// Adds it to a column of its kind, and returns the bytes of text that this took.
    fn put(self, column: &mut Column<'a>) -> Result<usize>;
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

macro_rules! cells {
    ($($cell:ty => $kind:ident, |$value:ident, $values:ident| $put:block)*) => {$(
        impl<'a> Cell<'a> for $cell {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn put(self, column: &mut Column<'a>) -> Result<usize> {
                let ($value, Values::$kind($values)) = (self, &mut column.values) else {
                    unreachable!("a column has its field's kind")
                };
                Ok($put)
            }
        }
    )*};
}

cells! {
    u32 => Int, |value, values| { values.push(value.into()); 0 }
    u64 => Int, |value, values| { values.push(value.try_into().map_err(|_| too_large(value))?); 0 }
    Unsigned => Uint, |value, values| { values.push(value.0); 0 }
    TaskId => Uint, |value, values| { values.push(value.0); 0 }
    f64 => Float, |value, values| { values.push(value); 0 }
    bool => Flag, |value, values| { values.push(value); 0 }
    &'a str => Name, |value, names| { names.push(value) }
    Arguments<'_> => Text, |value, texts| {
        let named = value.list.iter().map(|each| (&value.keys[each.key.index()], &each.value));
        let before = texts.bytes.len();
        serde_json::to_writer(&mut texts.bytes, &BTreeMap::from_iter(named))
            .map_err(io::Error::from)?;
        texts.ends.push(texts.bytes.len());
        texts.bytes.len() - before
    }
}

impl<'a, C: Cell<'a>> Cell<'a> for Option<C> {
    const KIND: Kind = C::KIND;
    const NULLABLE: bool = true;

    #[inline]
    fn put(self, column: &mut Column<'a>) -> Result<usize> {
        column.valid.push(self.is_some());
        if let Some(cell) = self {
            return cell.put(column);
        }
        match &mut column.values {
            Values::Int(values) => values.push(0),
            Values::Uint(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Flag(values) => values.push(false),
            Values::Name(names) => names.codes.push(0),
            Values::Text(texts) => texts.ends.push(texts.bytes.len()),
        }
        Ok(0)
    }
}

#[cold]
fn too_large(value: u64) -> io::Error {
    io::Error::other(format!(
        "the time or count {value} is past 2^63, the most that a table holds; \
         `weftline dump` has no such limit"
    ))
}
