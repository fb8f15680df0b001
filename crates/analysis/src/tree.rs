//! Merges times onto the tree that the program attached.

use serde::Serialize;
use weftline_model::Region;
use weftline_store::RegionTotals;

/// One node. A list of them has each node before those beneath it, and after its earlier siblings.
#[derive(Clone, Debug, Serialize)]
pub struct NodeRow {
    /// Its name.
    pub name: String,
    /// The program's own number for it.
    pub id: u64,
    /// Its parent's place in the list.
    pub parent: Option<usize>,
    /// 0 for a root.
    pub depth: usize,
    /// How often it was entered, or started as a task.
    pub calls: u64,
    /// Its exclusive time.
    pub self_ns: u64,
    /// That time, and that of all nodes beneath it.
    pub total_ns: u64,
}

/// `totals` are by region.
pub(crate) fn rows(regions: &[Region], totals: &[RegionTotals]) -> Vec<NodeRow> {
    let nodes =
        regions.iter().enumerate().filter_map(|(index, region)| Some((index, region.node?)));
    let mut by_parent: Vec<_> = nodes
        .map(|(index, node)| (node.parent.map(|parent| parent.index()), index, node.id))
        .collect();
    by_parent.sort_unstable();
    let beneath = |region: Option<usize>, row: Option<usize>| {
        let first = by_parent.partition_point(|node| node.0 < region);
        let count = by_parent[first..].partition_point(|node| node.0 == region);
        by_parent[first..][..count].iter().rev().map(move |&(_, index, id)| (index, id, row))
    };

    let (mut rows, mut pending) = (Vec::<NodeRow>::new(), Vec::from_iter(beneath(None, None)));
    while let Some((index, id, parent)) = pending.pop() {
        pending.extend(beneath(Some(index), Some(rows.len())));
        let (name, RegionTotals { calls, exclusive, .. }) =
            (regions[index].name.clone(), totals[index]);
        let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
        rows.push(NodeRow {
            name,
            id,
            parent,
            depth,
            calls,
            self_ns: exclusive,
            total_ns: exclusive,
        });
    }
    for index in (0..rows.len()).rev() {
        if let NodeRow { parent: Some(parent), total_ns, .. } = rows[index] {
            rows[parent].total_ns = rows[parent].total_ns.saturating_add(total_ns);
        }
    }
    rows
}
