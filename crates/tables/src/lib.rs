//! A trace as flat tables, for data frames and spreadsheets.
//!
//! Each [`Table`] is defined once, in `rows`, and comes in Arrow's record batches, so memory does
//! not grow with the trace. `docs/tables.md` lists the columns.

#![forbid(unsafe_code)]

mod batch;
mod cell;
pub mod csv;
mod lookup;
#[cfg(feature = "parquet")]
pub mod parquet;
mod rows;
mod scan;
mod table;
mod view;

pub use table::Table;
