//! Tasks come back as they went in, and their relations are those that a search of all finds.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use weftline_model::*;
use weftline_store::TaskTotals;

use crate::{collect, reopen, writer};

fn point() -> impl Strategy<Value = Point> {
    (0..2u32, 0..1u64 << 40).prop_map(|(track, time)| Point { track: TrackId(track), time })
}

fn run() -> impl Strategy<Value = TaskRun> {
    (point(), prop_oneof![Just(0), 0..999u64], 0..1u64 << 33).prop_map(|(at, queued, length)| {
        let start = at.time + queued;
        TaskRun { track: at.track, eligible: at.time, start, end: start + length }
    })
}

prop_compose! {
    fn task()(
        (parent, scope) in (option::of(0..40u64), option::of(prop_oneof![0..9u64, any::<u64>()])),
        (depth, label, completed) in (1..4u32, 0..2u32, any::<bool>()),
        (created, runs, finished) in (point(), vec(run(), 0..3), option::of(point())),
    ) -> Task {
        let (parent, label) = (parent.map(TaskId), LabelId(label));
        Task { id: TaskId(0), parent, depth, label, scope, created, runs, completed, finished }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn tasks_and_their_relations_survive(plan in vec((prop_oneof![Just(1), 1..1u64 << 50], task()), 0..1500), sought in 0..9u64) {
        let (mut writer, mut id) = (writer(&[0, 0]), 0);
        for name in ["a", "b"] {
            writer.definitions.tag(Region { name: name.into(), ..Region::default() }, None);
        }
        let tasks: Vec<Task> = plan.into_iter().map(|(step, task)| { id += step; Task { id: TaskId(id), ..task } }).collect();
        tasks.iter().for_each(|task| writer.add_task(task).unwrap());
        let trace = reopen(writer);
        prop_assert_eq!(&collect(|visit| trace.scan_tasks(visit)).unwrap(), &tasks);
        let those = |wanted: &dyn Fn(&Task) -> bool| tasks.iter().filter(|task| wanted(task)).cloned().collect::<Vec<_>>();
        let children = those(&|task| task.parent == Some(TaskId(sought)));
        let found = trace.children(TaskId(sought), 5).unwrap();
        prop_assert_eq!((&found.items[..], found.more), (&children[..children.len().min(5)], children.len() > 5));
        prop_assert_eq!(trace.awaited(sought, usize::MAX).unwrap().items, those(&|task| task.scope == Some(sought)));

        let mut totals = TaskTotals::default();
        trace.task_totals().unwrap().iter().for_each(|row| totals.add(row.1));
        let ran: u64 = tasks.iter().flat_map(|task| &task.runs).map(|run| run.end - run.start).sum();
        prop_assert_eq!((totals.count, totals.executing), (tasks.len() as u64, ran));
    }
}
