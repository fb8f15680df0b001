//! Answers questions about a trace. Everything here is written against the model, and so serves
//! every source of traces alike.

mod filter;
mod messages;
mod summary;
mod tasks;

pub use filter::{Filter, Selection};
pub use messages::{Messages, Pair};
pub use summary::{CounterRow, InstantRow, ProcessRow, RegionRow, Summary};
pub use tasks::Tasks;
