//! A trace as flat tables, for data frames and spreadsheets.
//!
//! Each [`Table`] is defined once, in `rows`, and comes in [`Batch`]es of columns, so memory does
//! not grow with the trace. `docs/tables.md` lists the columns.

mod batch;
mod cell;
pub mod csv;
mod lookup;
#[cfg(feature = "parquet")]
pub mod parquet;
mod rows;
mod scan;
mod table;

pub use batch::{Batch, Column, Field, Kind, Names, Texts, Values};
pub use table::Table;
