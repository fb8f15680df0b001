//! What moved between places, by statement and variable.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde::Serialize;
use weftline_model::{KeyId, LinkKind, MoveKind, RegionId};
use weftline_store::{Result, Trace};

use crate::Selection;

/// The name of what came from no variable.
pub const REST: &str = "(rest)";

/// What one statement copied of one variable.
#[derive(Clone, Debug, Serialize)]
pub struct TransferRow {
    /// The statement's region.
    pub statement: String,
    /// Its source file.
    pub file: String,
    /// Its line.
    pub line: u32,
    /// `None` where the runtime does not tell.
    pub variable: Option<String>,
    /// Whether it came back to the one who asked, as a result or a get does.
    pub inward: bool,
    /// How often.
    pub count: u64,
    /// In all.
    pub bytes: u64,
}

/// The most bytes first. Empty for a trace without places.
pub fn transfers(trace: &Trace, selection: &Selection) -> Result<Vec<TransferRow>> {
    if trace.run().places.is_none() {
        return Ok(Vec::new());
    }
    let (labels, regions, keys) = (trace.labels()?, trace.regions()?, trace.keys()?);
    let mut totals = BTreeMap::<(RegionId, Option<Option<KeyId>>, bool), (u64, u64)>::new();
    let mut add = |key, bytes: u64| {
        let total = totals.entry(key).or_default();
        *total = (total.0 + 1, total.1.saturating_add(bytes));
    };
    trace.scan_activities(selection.interval.clone(), |activity| {
        let moves = activity.moves.iter();
        for step in moves.filter(|it| selection.has_moment(it.from.track, it.from.time)) {
            let (region, inward) =
                (labels[step.label.index()].region, step.kind == MoveKind::Return);
            step.payloads.iter().for_each(|it| add((region, Some(it.variable), inward), it.bytes));
        }
        ControlFlow::Continue(())
    })?;
    trace.scan_links(selection.interval.clone(), |link| {
        let is_bare = matches!(link.kind, LinkKind::Put | LinkKind::Get | LinkKind::Move);
        if let Some(region) = link.region.filter(|_| is_bare && link.to_task.is_none())
            && selection.has_link(&link)
        {
            add((region, None, link.kind == LinkKind::Get), link.bytes);
        }
        Ok(())
    })?;
    let rows = totals.into_iter().map(|((region, variable, inward), (count, bytes))| {
        let region = &regions[region.index()];
        let variable = variable.map(|key| key.map_or(REST, |key| &keys[key.index()]).to_owned());
        let variable =
            variable.or_else(|| Some(region.variable.clone()).filter(|it| !it.is_empty()));
        let (statement, file, line) = (region.name.clone(), region.file.clone(), region.line);
        TransferRow { statement, file, line, variable, inward, count, bytes }
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.bytes));
    Ok(rows)
}
