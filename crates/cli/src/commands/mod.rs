//! A file for each command.

pub mod blame;
#[cfg(target_os = "linux")]
pub mod cc;
#[cfg(target_os = "linux")]
pub mod config;
#[cfg(target_os = "linux")]
pub mod demo;
pub mod diff;
#[cfg(target_os = "linux")]
pub mod doctor;
pub mod dump;
pub mod explain;
pub mod export;
pub mod import;
pub mod merge;
#[cfg(target_os = "linux")]
pub mod recording;
#[cfg(target_os = "linux")]
pub mod run;
pub mod scaling;
pub mod summary;
pub mod view;
pub mod x10;
