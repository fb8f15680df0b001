//! Writes a table, and reads it back with the `parquet` and `csv` crates.

use std::collections::BTreeMap;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use weftline_analysis::Filter;
use weftline_store::Trace;
use weftline_tables::Table;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Null,
    Number(i128),
    /// Its bits.
    Float(u64),
    Flag(bool),
    Text(String),
}

pub type Row = BTreeMap<String, Cell>;

macro_rules! cells {
    ($($type:ty => $make:expr;)*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*};
}

cells! {
    u64 => |value| Cell::Number(i128::from(value));
    f64 => |value| Cell::Float(f64::to_bits(value));
    bool => Cell::Flag;
    &str => |value| Cell::Text(String::from(value));
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The number of a collective depends on what else is read.
pub fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    for row in rows.iter_mut().filter(|row| row.contains_key("arrived_ns")) {
        row.remove("id");
    }
    rows.sort();
    rows
}

pub fn parquet(trace: &Trace, filter: &Filter, table: Table) -> Vec<Row> {
    let (mut file, mut told) = (tempfile::tempfile().unwrap(), 0);
    let selection = filter.select(trace).unwrap();
    weftline_tables::parquet::write(trace, &selection, table, &mut file, &mut |rows| told += rows)
        .unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    assert_eq!(reader.metadata().file_metadata().num_rows() as u64, told);
    let cell = |(name, field)| {
        let cell = match field {
            Field::Null => Cell::Null,
            Field::Long(value) => Cell::Number(value.into()),
            Field::ULong(value) => value.into(),
            Field::Double(value) => value.into(),
            Field::Bool(value) => value.into(),
            Field::Str(text) => Cell::Text(text),
            other => panic!("{other:?}"),
        };
        (name, cell)
    };
    reader
        .into_iter()
        .map(|row| row.unwrap().into_columns().into_iter().map(cell).collect())
        .collect()
}

pub fn csv(trace: &Trace, filter: &Filter, table: Table) -> Vec<Row> {
    let (mut bytes, selection) = (Vec::new(), filter.select(trace).unwrap());
    weftline_tables::csv::write(trace, &selection, table, &mut bytes, &mut |_| {}).unwrap();
    let mut reader = csv::Reader::from_reader(&bytes[..]);
    let headings = reader.headers().unwrap().clone();
    let cell = |(name, text): (&str, &str)| match name {
        "value" => (name.into(), text.parse::<f64>().unwrap().into()),
        _ => (name.into(), text.into()),
    };
    reader.records().map(|row| headings.iter().zip(&row.unwrap()).map(cell).collect()).collect()
}

/// What a reader of CSV should see.
pub fn as_text(mut rows: Vec<Row>) -> Vec<Row> {
    for cell in rows.iter_mut().flat_map(Row::values_mut) {
        *cell = Cell::Text(match cell {
            Cell::Null => String::new(),
            Cell::Number(number) => number.to_string(),
            Cell::Flag(flag) => flag.to_string(),
            Cell::Float(_) => continue,
            Cell::Text(text) => {
                let first = text.chars().find(|letter| !letter.is_whitespace());
                let risky = first.is_some_and(|first| "=+-@".contains(first))
                    || text.starts_with(['\t', '\r']);
                format!("{}{text}", if risky { "'" } else { "" })
            }
        });
    }
    rows
}
