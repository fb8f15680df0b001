//! The containers in a `.weft` file, which know nothing of the model.

pub mod block;
pub mod bytes;
pub mod footer;
pub mod shards;
pub mod table;
pub mod tree;
