//! Columns as the buffers of Arrow's format, which pyarrow takes over without a copy.

use std::io;

use pyo3::prelude::*;
use weftline_tables::{Column, Values};

/// Memory that stays as it is for as long as this lives.
#[pyclass(frozen, module = "weftline._native")]
pub struct Buffer {
    #[pyo3(get)]
    address: usize,
    #[pyo3(get)]
    size: usize,
    _owner: Box<dyn Send + Sync>,
}

impl<T: Copy + Send + Sync + 'static> From<Vec<T>> for Buffer {
    fn from(values: Vec<T>) -> Self {
        let (address, size) = (values.as_ptr().expose_provenance(), size_of_val(&values[..]));
        Self { address, size, _owner: Box::new(values) }
    }
}

/// Arrow's buffers for one array: which rows have a value, if not all, and then the values.
type Buffers = Vec<Option<Buffer>>;

/// A column's buffers, and the length and buffers of its dictionary if it has one.
pub type Array = (Buffers, Option<(usize, Buffers)>);

pub fn array(column: &Column) -> io::Result<Array> {
    let mut buffers = vec![column.valid.contains(&false).then(|| bits(&column.valid))];
    let mut dictionary = None;
    let values = match &column.values {
        Values::Int(values) => values.clone().into(),
        Values::Uint(values) => values.clone().into(),
        Values::Float(values) => values.clone().into(),
        Values::Flag(values) => bits(values),
        Values::Name(names) => {
            let ends = names.words.iter().scan(0, |end, word| {
                *end += word.len();
                Some(*end)
            });
            let words = [offsets(ends)?, names.words.concat().into_bytes().into()];
            let words = [None].into_iter().chain(words.map(Some)).collect();
            dictionary = Some((names.words.len(), words));
            names.codes.clone().into()
        }
        Values::Text(texts) => {
            buffers.push(Some(offsets(texts.ends.iter().copied())?));
            texts.bytes.clone().into()
        }
    };
    buffers.push(Some(values));
    Ok((buffers, dictionary))
}

fn bits(flags: &[bool]) -> Buffer {
    let word = |flags: &[bool]| flags.iter().rfold(0, |word, &flag| word << 1 | u64::from(flag));
    Vec::from_iter(flags.chunks(64).map(word).map(u64::to_le)).into()
}

fn offsets(ends: impl Iterator<Item = usize>) -> io::Result<Buffer> {
    let offsets: Result<Vec<i32>, _> = [0].into_iter().chain(ends).map(i32::try_from).collect();
    Ok(offsets.map_err(|_| io::Error::other("one row has more than 2 GiB of text"))?.into())
}
