//! The first line of a `.prv` file.

use weftline_model::Time;

pub struct Header {
    /// The nanoseconds in one unit of the records' times.
    pub unit: Time,
    /// The run's, in nanoseconds.
    pub length: Time,
    /// By application and task.
    pub tasks: Vec<Vec<Task>>,
}

/// What Paraver calls a process.
pub struct Task {
    pub threads: u32,
    /// From 1, or 0 if the trace has no nodes.
    pub node: u32,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        let (length, rest) = line.split_once("):")?.1.split_once(':')?;
        let (length, unit) = match length.split_once('_').unwrap_or((length, "us")) {
            (length, "ns") => (length, 1),
            (length, "us") => (length, 1_000),
            (length, "ms") => (length, 1_000_000),
            _ => return None,
        };
        let (_nodes, rest) = rest.split_once(':')?;
        let task = |text: &str| {
            let (threads, node) = text.split_once(':')?;
            Some(Task { threads: threads.parse().ok()?, node: node.parse().ok()? })
        };
        let application = |text: &str| text.split_once(')')?.0.split(',').map(task).collect();
        let tasks: Vec<_> = rest.split('(').skip(1).map(application).collect::<Option<_>>()?;
        let length = length.parse::<Time>().ok()?.checked_mul(unit)?;
        (!tasks.is_empty()).then_some(Self { unit, length, tasks })
    }
}
