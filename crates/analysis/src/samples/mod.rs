//! What call stacks say: those that were sampled, and those from which threads waited.
//!
//! A sample's weight is the processor time that it stands for. Threads are sampled at different
//! rates, so every figure here is a sum of weights, and never a count.

mod code;
mod frames;
mod hot;
mod idle;
mod stretches;
mod wall_clock;
mod wall_stacks;

pub use self::code::{CodeProfile, Frame, FunctionRow};
pub use self::frames::{frames, is_own, name_of};
pub use self::hot::{Coverage, HotFunction, HotFunctions};
pub use self::idle::{is_idle, is_runtime};
pub use self::stretches::{SampledStretch, sampled_stretches};
pub use self::wall_clock::{Cause, WallClock};
pub use self::wall_stacks::WallStacks;
