//! On this system, all columns lie in memory.

pub use allocator_api2::alloc::Global as Spill;
