//! A trace as flat tables, for data frames and spreadsheets.
//!
//! Each [`Table`] is defined once, in `rows`, and comes in Arrow's record batches, so memory does
//! not grow with the trace. `docs/reference/tables.md` lists the columns. [`jsonl`] writes the same
//! records whole, for `weftline dump`.

#![forbid(unsafe_code)]

mod batch;
mod cell;
pub mod csv;
pub mod jsonl;
mod lookup;
#[cfg(feature = "parquet")]
pub mod parquet;
mod rows;
mod scan;
mod select;
mod table;

pub use table::Table;
