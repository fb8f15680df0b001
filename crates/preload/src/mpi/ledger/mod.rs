//! What must be remembered from one call to another, and the records that come of it.

mod blocked;
pub mod contexts;
pub mod gaps;
mod message;
mod operation;
pub mod requests;
mod shared;
pub mod unfinished;

pub use blocked::Blocking;
pub use message::{Channel, Incoming, Outgoing, Posting, Receiving, Sending};
pub use operation::{CollectiveInstance, Operation, Outcome, Plan};
