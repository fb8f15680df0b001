//! Runs tasks on rayon, each once those that wrote its tiles have ended.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use weftline::rayon::{Scope, scope_as};
use weftline::{Counter, Region, Task};

use super::TilePosition;

static READY: Counter = Counter::new("ready tasks", "");

#[derive(Default)]
pub struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// The node that last wrote each tile.
    writers: HashMap<TilePosition, usize>,
    ready: AtomicUsize,
}

struct Node<'a> {
    task: Task,
    work: Box<dyn Fn() + Send + Sync + 'a>,
    missing_inputs: AtomicUsize,
    followers: Vec<usize>,
}

impl<'a> Graph<'a> {
    /// Adds a task. Nothing may write a tile after another task has read it.
    #[track_caller]
    pub fn add(
        &mut self,
        kind: &Region,
        writes: TilePosition,
        reads: &[TilePosition],
        work: impl Fn() + Send + Sync + 'a,
    ) {
        let (task, index) = (Task::new(kind), self.nodes.len());
        let mut inputs: Vec<usize> = reads
            .iter()
            .chain([&writes])
            .filter_map(|tile| self.writers.get(tile).copied())
            .collect();
        inputs.dedup();
        for &input in &inputs {
            task.depend_on(self.nodes[input].task);
            self.nodes[input].followers.push(index);
        }
        self.writers.insert(writes, index);
        let (work, missing_inputs) = (Box::new(work), inputs.len().into());
        self.nodes.push(Node { task, work, missing_inputs, followers: Vec::new() });
    }

    /// Has a task of this type build a graph, and runs that.
    #[track_caller]
    pub fn run(kind: &'static str, build: impl FnOnce() -> Self + Send) {
        let built = OnceLock::new();
        scope_as(kind, |scope| {
            let graph = built.get_or_init(build);
            let is_first = |node: &&Node| node.missing_inputs.load(Relaxed) == 0;
            // Before any of them runs and frees others.
            let first: Vec<_> = graph.nodes.iter().filter(is_first).collect();
            first.into_iter().for_each(|node| graph.spawn(node, scope));
        });
    }

    fn spawn<'scope>(&'scope self, node: &'scope Node<'a>, scope: &Scope<'scope>) {
        self.ready.fetch_add(1, Relaxed);
        let work = move |_: &Scope| {
            READY.record((self.ready.fetch_sub(1, Relaxed) - 1) as f64);
            (node.work)();
        };
        scope.spawn_task_then(node.task, work, move |scope| {
            for follower in node.followers.iter().map(|&index| &self.nodes[index]) {
                if follower.missing_inputs.fetch_sub(1, AcqRel) == 1 {
                    self.spawn(follower, scope);
                }
            }
        });
    }
}
