//! Answers questions about a trace. Everything here is written against the model, and so serves
//! every source of traces alike.

mod filter;
mod messages;
mod rows;
mod summary;
mod tasks;

pub use filter::{Filter, Selection};
pub use messages::{Messages, Pair};
pub use rows::{CounterRow, InstantRow, ProcessRow, RegionRow, ThreadRow};
pub use summary::Summary;
pub use tasks::Tasks;
