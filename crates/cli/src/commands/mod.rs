//! A file for each command.

pub mod blame;
pub mod cc;
pub mod config;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod dump;
pub mod explain;
pub mod export;
pub mod import;
pub mod merge;
pub mod run;
pub mod summary;
pub mod view;
pub mod x10;
