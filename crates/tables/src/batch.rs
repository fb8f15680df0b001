//! Gathers a table's rows into Arrow's record batches.

use std::sync::Arc;
use std::{io, slice};

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Float64Builder, Int32Builder, Int64Builder, StringBuilder,
    UInt64Builder,
};
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use rustc_hash::FxHashMap;
use weftline_store as store;

use crate::cell::{Cell, Columns, Row};

/// A batch ends early once it has this much text.
const BATCH_TEXT: usize = 16 << 20;

pub struct Batcher<'a, 'v> {
    schema: SchemaRef,
    columns: Vec<Column<'a>>,
    rows: usize,
    most_rows: usize,
    text: usize,
    visit: &'v mut dyn FnMut(RecordBatch) -> store::Result<()>,
}

pub enum Column<'a> {
    Int(Int64Builder),
    Uint(UInt64Builder),
    Float(Float64Builder),
    Flag(BooleanBuilder),
    Name(Names<'a>),
    Text(BinaryBuilder),
}

/// A dictionary of text that many rows share. Arrow's own builder would hash a long name again for
/// each row, and this one hashes its address.
#[derive(Default)]
pub struct Names<'a> {
    codes: Int32Builder,
    words: StringBuilder,
    by_text: FxHashMap<&'a str, i32>,
    by_address: FxHashMap<*const str, i32>,
}

/// Adds one row to a batch's columns.
struct Appender<'a, 'b, R> {
    row: R,
    columns: slice::IterMut<'b, Column<'a>>,
    /// The bytes of text that it has added.
    text: usize,
    error: Option<io::Error>,
}

impl<'a, R> Columns<'a, R> for Appender<'a, '_, R> {
    #[inline(always)]
    fn add<C: Cell<'a>>(&mut self, _: &str, value: impl FnOnce(&R) -> C) {
        match value(&self.row).put(self.columns.next().expect("a batch has its row's columns")) {
            Ok(text) => self.text += text,
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }
}

impl<'a, 'v> Batcher<'a, 'v> {
    pub fn new(
        schema: SchemaRef,
        most_rows: usize,
        visit: &'v mut dyn FnMut(RecordBatch) -> store::Result<()>,
    ) -> Self {
        Self { columns: Column::all(&schema, 0), schema, rows: 0, most_rows, text: 0, visit }
    }

    #[inline]
    pub fn push<R: Row<'a>>(&mut self, row: R) -> store::Result<()> {
        let mut appender = Appender { row, columns: self.columns.iter_mut(), text: 0, error: None };
        R::columns(&mut appender);
        appender.error.map_or(Ok(()), Err)?;
        self.text += appender.text;
        self.rows += 1;
        if self.rows >= self.most_rows || self.text >= BATCH_TEXT { self.flush() } else { Ok(()) }
    }

    /// Passes on the rows so far, if there are any.
    pub fn flush(&mut self) -> store::Result<()> {
        if self.rows > 0 {
            let batch = (self.columns.drain(..).map(Column::finish).collect::<Result<_, _>>())
                .and_then(|arrays| RecordBatch::try_new(self.schema.clone(), arrays));
            (self.visit)(batch.map_err(io::Error::other)?)?;
            self.columns = Column::all(&self.schema, self.rows);
            (self.rows, self.text) = (0, 0);
        }
        Ok(())
    }
}

impl Column<'_> {
    /// One for each field, with room for so many rows.
    fn all(schema: &SchemaRef, rows: usize) -> Vec<Self> {
        let columns = schema.fields().iter().map(|field| match field.data_type() {
            DataType::Int64 => Self::Int(Int64Builder::with_capacity(rows)),
            DataType::UInt64 => Self::Uint(UInt64Builder::with_capacity(rows)),
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(rows)),
            DataType::Boolean => Self::Flag(BooleanBuilder::with_capacity(rows)),
            DataType::Utf8 => Self::Text(BinaryBuilder::with_capacity(rows, 0)),
            _ => Self::Name(Names { codes: Int32Builder::with_capacity(rows), ..Names::default() }),
        });
        columns.collect()
    }

    #[inline]
    pub fn push_null(&mut self) {
        match self {
            Self::Int(values) => values.append_null(),
            Self::Uint(values) => values.append_null(),
            Self::Float(values) => values.append_null(),
            Self::Flag(values) => values.append_null(),
            Self::Name(names) => names.codes.append_null(),
            Self::Text(texts) => texts.append_null(),
        }
    }

    fn finish(self) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Self::Int(mut values) => Arc::new(values.finish()),
            Self::Uint(mut values) => Arc::new(values.finish()),
            Self::Float(mut values) => Arc::new(values.finish()),
            Self::Flag(mut values) => Arc::new(values.finish()),
            Self::Name(Names { mut codes, mut words, .. }) => {
                Arc::new(DictionaryArray::try_new(codes.finish(), Arc::new(words.finish()))?)
            }
            Self::Text(mut texts) => Arc::new(StringArray::try_from_binary(texts.finish())?),
        })
    }
}

impl<'a> Names<'a> {
    /// Adds a row, and returns the bytes of text that are new to the batch.
    #[inline]
    pub fn push(&mut self, word: &'a str) -> io::Result<usize> {
        check_length(word.len())?;
        let (next, mut added) = (self.by_text.len() as i32, 0);
        let code = self.by_address.entry(word).or_insert_with(|| {
            *self.by_text.entry(word).or_insert_with(|| {
                added = word.len();
                self.words.append_value(word);
                next
            })
        });
        self.codes.append_value(*code);
        Ok(added)
    }
}

/// Refuses a text that Arrow's 32-bit offsets cannot hold beside the rest of its batch.
#[inline]
pub fn check_length(bytes: usize) -> io::Result<()> {
    let fits = bytes <= i32::MAX as usize - BATCH_TEXT;
    if fits { Ok(()) } else { Err(io::Error::other("one row has 2 GiB of text or more")) }
}
