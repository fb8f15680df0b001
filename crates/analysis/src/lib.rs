//! Answers questions about a trace. Everything here is written against the model, and so serves
//! every source of traces alike.

mod capacity;
mod filter;
mod graph;
mod messages;
mod rows;
mod summary;
mod tasks;
mod tree;

pub use capacity::Capacity;
pub use filter::{Filter, Selection};
pub use graph::{TaskGraph, TypeEdge};
pub use messages::{Messages, Pair};
pub use rows::{CounterRow, InstantRow, ProcessRow, RegionRow, ThreadRow};
pub use summary::Summary;
pub use tasks::{TaskTypeRow, Tasks};
pub use tree::NodeRow;
