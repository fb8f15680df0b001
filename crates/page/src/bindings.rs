//! Generates the page's view of the replies, and fails where the committed copy is stale.

use std::path::Path;
use std::{env, fs};

use ts_rs::{Config, TS};
use weftline_query::*;

const UPDATE: &str = "WEFTLINE_UPDATE=1 cargo test -p weftline-page --lib";

fn declaration<T: TS>() -> String {
    let config = Config::new().with_large_int("number");
    format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config))
}

fn typescript() -> String {
    let text = [
        format!("// Generated from crates/query and crates/page. To update: {UPDATE}\n\n"),
        format!("export const TILE_PIXELS = {};\n", tiles::PIXELS),
        format!("export const MAX_TRACKS = {};\n", tiles::MAX_TRACKS),
        format!("export const MAX_ARROWS = {};\n", links::MAX_ARROWS),
        format!("export const MAX_BINS = {};\n", histogram::MAX_BINS),
        format!("export const MAX_COLUMNS = {};\n", criteria::MAX_COLUMNS),
        format!("export const MAX_EVENTS_LISTED = {};\n", events::MAX_LISTED),
        format!("export const MAX_TASKS_LISTED = {};\n", task::MAX_LISTED),
        format!("export const MATRIX_SIDE = {};\n", matrix::MAX_SIDE),
        format!("export const QUICK_EVENTS = {};\n", findings::QUICK_EVENTS),
        format!("export const MAX_EXPLAINED_EVENTS = {};\n", findings::MAX_EVENTS),
        declaration::<overview::Overview>(),
        declaration::<overview::Process>(),
        declaration::<overview::Track>(),
        declaration::<overview::Region>(),
        declaration::<tiles::Tile>(),
        declaration::<links::Arrow>(),
        declaration::<links::Link>(),
        declaration::<links::Point>(),
        declaration::<entry::Entry>(),
        declaration::<entry::Site>(),
        declaration::<instant::Instant>(),
        declaration::<span::Span>(),
        declaration::<syncs::Sync>(),
        declaration::<syncs::Member>(),
        declaration::<task::Task>(),
        declaration::<task::Listed<()>>(),
        declaration::<task::Run>(),
        declaration::<task::Relative>(),
        declaration::<task::Relation>(),
        declaration::<task::Join>(),
        declaration::<wait::Wait>(),
        declaration::<wait::Cause>(),
        declaration::<profile::Profile>(),
        declaration::<profile::RegionTime>(),
        declaration::<profile::ProcessTime>(),
        declaration::<overview::Source>(),
        declaration::<overview::Counter>(),
        declaration::<overview::Tuning>(),
        declaration::<overview::Knob>(),
        declaration::<Progress>(),
        declaration::<overview::Places>(),
        declaration::<activities::Activities>(),
        declaration::<activities::Drawn>(),
        declaration::<activities::Hop>(),
        declaration::<activity::Activity>(),
        declaration::<activity::Statement>(),
        declaration::<activity::Kin>(),
        declaration::<activity::Finish>(),
        declaration::<activity::Blocked>(),
        declaration::<activity::Transfer>(),
        declaration::<alike::Alike>(),
        declaration::<alike::Odd>(),
        declaration::<bands::Band>(),
        declaration::<blame::Blame>(),
        declaration::<blame::BlamedVariable>(),
        declaration::<blame::SampledFunction>(),
        declaration::<blame::MarkedFile>(),
        declaration::<blame::SentBuffer>(),
        declaration::<counters::Series>(),
        declaration::<events::Listing>(),
        declaration::<events::Event>(),
        declaration::<events::Place>(),
        declaration::<events::Lights>(),
        declaration::<events::LitRow>(),
        declaration::<findings::Findings>(),
        declaration::<findings::Finding>(),
        declaration::<findings::Stretch>(),
        declaration::<flame::Flame>(),
        declaration::<functions::Functions>(),
        declaration::<wall_clock::WallClock>(),
        declaration::<histogram::Histogram>(),
        declaration::<matrix::Matrix>(),
        declaration::<mix::Mix>(),
        declaration::<task_views::Scatter>(),
        declaration::<task_views::Eligible>(),
        declaration::<task_views::Graph>(),
        declaration::<text::Text>(),
        declaration::<crate::Contents>(),
        declaration::<crate::KeptTrack>(),
        declaration::<crate::KeptSpan>(),
        declaration::<crate::KeptTask>(),
        declaration::<crate::Related>(),
        declaration::<crate::Saved>(),
    ];
    text.concat().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[test]
fn the_committed_typescript_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/src/data/replies.ts");
    if env::var_os("WEFTLINE_UPDATE").is_some() {
        fs::write(&path, typescript()).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == typescript(), "stale: run {UPDATE}");
}
