//! Chrome's trace JSON.

#[path = "../support/mod.rs"]
mod support;
