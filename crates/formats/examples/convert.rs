//! Converts a file of any format that Weftline reads, and prints its summary as JSON.
//!
//! ```sh
//! cargo run -p weftline-formats --example convert -- FILE [TRACE]
//! ```

use std::env;
use std::error::Error;
use std::path::PathBuf;

use weftline_analysis::{Filter, Summary};
use weftline_formats::Job;
use weftline_store::Trace;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let input = paths.next().ok_or("name a file to read")?;
    let file = weftline_formats::import(&input, &Job::new(&env::temp_dir(), &()))?;
    let summary = Summary::of(&Trace::open(file.path())?, &Filter::default())?;
    println!("{}", serde_json::to_string_pretty(&summary)?);
    if let Some(output) = paths.next() {
        std::fs::copy(file.path(), output)?;
    }
    Ok(())
}
