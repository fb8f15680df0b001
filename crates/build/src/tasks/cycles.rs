//! Finds tasks that wait for themselves.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Number;

/// How many tasks lie on a cycle of these dependencies.
pub fn count_members(edges: &[(Number, Number)]) -> u64 {
    let mut tasks: Vec<Number> = edges.iter().map(|&(_, task)| task).collect();
    tasks.dedup();
    // They come in order, and one that waits for nothing is on no cycle.
    let node = |task| tasks.binary_search(&task).ok().map(|index| index as u32);
    let graph = DiGraph::<(), ()>::from_edges(
        edges.iter().filter_map(|&(from, to)| node(from).zip(node(to))),
    );
    let components = kosaraju_scc(&graph).into_iter();
    let cyclic =
        components.filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
    cyclic.map(|nodes| nodes.len() as u64).sum()
}
