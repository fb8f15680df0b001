//! Some rows of a table, column by column, laid out as Arrow lays them out.

use rustc_hash::FxHashMap;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Times and counts. They are signed, so that their differences do not wrap round.
    Int,
    /// Ids, tags and sizes, which may take all 64 bits.
    Uint,
    /// Floating-point numbers.
    Float,
    /// True or false.
    Flag,
    /// Text that many rows share.
    Name,
    /// Text of each row's own.
    Text,
}

/// Describes a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its heading.
    pub name: &'static str,
    /// What it holds.
    pub kind: Kind,
    /// Whether a row may have no value.
    pub nullable: bool,
}

/// Some rows of a table.
#[derive(Debug)]
pub struct Batch<'a> {
    /// How many.
    pub rows: usize,
    /// One for each of the table's fields.
    pub columns: Vec<Column<'a>>,
}

/// One field of a [`Batch`].
#[derive(Debug)]
pub struct Column<'a> {
    /// Which.
    pub field: Field,
    /// Whether each row has a value. It is empty unless the field is nullable.
    pub valid: Vec<bool>,
    /// One for each row. Where a row has none, it is 0 or empty.
    pub values: Values<'a>,
}

/// The values of a [`Column`], by [`Kind`].
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Values<'a> {
    Int(Vec<i64>),
    Uint(Vec<u64>),
    Float(Vec<f64>),
    Flag(Vec<bool>),
    Name(Names<'a>),
    Text(Texts),
}

/// Shared text, as a dictionary.
#[derive(Debug, Default)]
pub struct Names<'a> {
    /// Each row's place in `words`.
    pub codes: Vec<i32>,
    /// The different texts of this batch.
    pub words: Vec<&'a str>,
    by_text: FxHashMap<&'a str, i32>,
    /// Spares reading a long name again for each row.
    by_address: FxHashMap<(usize, usize), i32>,
}

/// Texts, end to end.
#[derive(Debug, Default)]
pub struct Texts {
    /// Where each row's ends in `bytes`.
    pub ends: Vec<usize>,
    /// UTF-8.
    pub bytes: Vec<u8>,
}

impl Batch<'_> {
    pub(crate) fn new(fields: &[Field]) -> Self {
        let column = |&field: &Field| Column {
            field,
            valid: Vec::new(),
            values: match field.kind {
                Kind::Int => Values::Int(Vec::new()),
                Kind::Uint => Values::Uint(Vec::new()),
                Kind::Float => Values::Float(Vec::new()),
                Kind::Flag => Values::Flag(Vec::new()),
                Kind::Name => Values::Name(Names::default()),
                Kind::Text => Values::Text(Texts::default()),
            },
        };
        Self { rows: 0, columns: fields.iter().map(column).collect() }
    }

    /// Keeps the memory for the next rows.
    pub(crate) fn clear(&mut self) {
        self.rows = 0;
        for Column { valid, values, .. } in &mut self.columns {
            valid.clear();
            match values {
                Values::Int(values) => values.clear(),
                Values::Uint(values) => values.clear(),
                Values::Float(values) => values.clear(),
                Values::Flag(values) => values.clear(),
                Values::Name(Names { codes, words, by_text, by_address }) => {
                    codes.clear();
                    words.clear();
                    by_text.clear();
                    by_address.clear();
                }
                Values::Text(Texts { ends, bytes }) => {
                    ends.clear();
                    bytes.clear();
                }
            }
        }
    }
}

impl Column<'_> {
    /// Whether a row has a value.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        !self.field.nullable || self.valid[row]
    }
}

impl<'a> Names<'a> {
    /// Adds a row, and returns the bytes of text that are new to the batch.
    #[inline]
    pub(crate) fn push(&mut self, word: &'a str) -> usize {
        let mut added = 0;
        let code = self.by_address.entry((word.as_ptr().addr(), word.len())).or_insert_with(|| {
            *self.by_text.entry(word).or_insert_with(|| {
                added = word.len();
                self.words.push(word);
                self.words.len() as i32 - 1
            })
        });
        self.codes.push(*code);
        added
    }
}

impl Texts {
    /// A row's text.
    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}
