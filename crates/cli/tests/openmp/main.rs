//! Records real OpenMP programs from Clang and GCC, each on an old and a new release of its runtime.

mod build;
mod examples;
mod gcc;
mod locks;
mod others;
mod policy;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod teams;

use serde_json::Value;
use support::{length, list, number};

/// Makes a test of each of these functions of a [`Build`](build::Build), for each toolchain.
macro_rules! with_each_toolchain {
    ($($test:ident),* $(,)?) => {
        $crate::with_each_toolchain!([clang, clang_new_runtime, gcc, new_gcc]: $($test),*);
    };
    ([$toolchain:ident $(, $others:ident)*]: $($test:ident),* $(,)?) => {
        mod $toolchain {$(
            #[test]
            fn $test() {
                if let Some(build) = $crate::build::Build::$toolchain() {
                    super::$test(&build);
                }
            }
        )*}
        $crate::with_each_toolchain!([$($others),*]: $($test),*);
    };
    ([]: $($test:ident),*) => {};
}
pub(crate) use with_each_toolchain;

/// How long the programs' naps last at least.
const NAP: u64 = 20_000_000;

/// The name of the construct on the one line of a test program that holds `text`.
fn name(construct: &str, file: &str, text: &str) -> String {
    format!("omp {construct} {file}:{}", support::line_of(&format!("openmp/{file}"), text))
}

/// How often a construct was entered, on whichever lines of `file`.
fn calls_in(summary: &Value, construct: &str, file: &str) -> u64 {
    let start = format!("omp {construct} {file}:");
    let rows = list(&summary["regions"]).iter();
    let rows = rows.filter(|row| row["name"].as_str().unwrap().starts_with(&start));
    rows.map(|row| number(&row["calls"])).sum()
}
