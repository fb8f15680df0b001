//! Other tools' formats, a module each.

pub mod dot;
