//! Random schedules on three threads, against a scheduler that sees them all at once.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use crate::support::{Sandbox, calls, succeed};
use crate::{list, number, one, task_type};

const THREADS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Thread(usize),
    Task(usize),
}

#[derive(Clone, Copy)]
enum Frame {
    Run(usize),
    Join(usize),
}

struct Task {
    owner: Owner,
    created: usize,
    /// The thread of each run.
    runs: Vec<usize>,
    spans: Vec<usize>,
    done: bool,
    join: Option<usize>,
}

#[derive(Default)]
struct Scheduler {
    script: String,
    step: usize,
    stacks: [Vec<Frame>; THREADS],
    tasks: Vec<Task>,
    /// For each span, its task and the thread of each piece.
    spans: Vec<(usize, Vec<usize>)>,
    /// The open groups, each with the step that began it.
    groups: Vec<(Owner, usize)>,
    joins: usize,
}

impl Scheduler {
    fn say(&mut self, thread: usize, letter: char, number: usize) {
        writeln!(self.script, "{thread} {letter} {number}").unwrap();
        self.step += 1;
    }

    fn owner(&self, thread: usize) -> Owner {
        let task = |frame: &Frame| if let Frame::Run(task) = frame { Some(*task) } else { None };
        self.stacks[thread].iter().rev().find_map(task).map_or(Owner::Thread(thread), Owner::Task)
    }

    fn go_on(&mut self, thread: usize) {
        if let Some(&Frame::Run(task)) = self.stacks[thread].last() {
            self.tasks[task].runs.push(thread);
            self.tasks[task].spans.iter().for_each(|&span| self.spans[span].1.push(thread));
        }
    }

    fn pop(&mut self, thread: usize, letter: char, number: usize) {
        self.say(thread, letter, number);
        self.stacks[thread].pop();
        self.go_on(thread);
    }

    /// Whether a join of `owner` awaits a task: its children, or a group that began at some step.
    fn awaits(&self, owner: Owner, group: Option<usize>, task: usize) -> bool {
        let task = &self.tasks[task];
        match (group, task.owner) {
            _ if task.owner == owner => group.is_none_or(|began| task.created > began),
            (Some(_), Owner::Task(parent)) => self.awaits(owner, group, parent),
            _ => false,
        }
    }

    fn end_join(&mut self, thread: usize, join: usize, of_group: bool) {
        let owner = self.owner(thread);
        let group = self.groups.iter().rposition(|group| of_group && group.0 == owner);
        let began = group.map(|group| self.groups[group].1);
        let awaited: Vec<_> =
            (0..self.tasks.len()).filter(|&task| self.awaits(owner, began, task)).collect();
        if awaited.iter().all(|&task| self.tasks[task].done) {
            for task in awaited {
                self.tasks[task].join.get_or_insert(join);
            }
            group.map(|group| self.groups.remove(group));
            self.pop(thread, 'k', if group.is_some() { 2 } else { 1 });
        }
    }

    fn act(&mut self, thread: usize, action: usize, choice: usize) {
        let (owner, top) = (self.owner(thread), self.stacks[thread].last().copied());
        let stacked = |task| {
            self.stacks
                .iter()
                .flatten()
                .any(|frame| matches!(frame, Frame::Run(other) if *other == task))
        };
        let idle: Vec<_> = (0..self.tasks.len())
            .filter(|&task| !self.tasks[task].done && !stacked(task))
            .collect();
        match (action, top) {
            (0..3, None | Some(Frame::Run(_))) if idle.len() < 4 => {
                self.say(thread, 'c', self.tasks.len());
                let (created, runs, spans) = (self.step, Vec::new(), Vec::new());
                self.tasks.push(Task { owner, created, runs, spans, done: false, join: None });
            }
            (3..6, _) if !idle.is_empty() => {
                // The youngest, so that no task is buried beneath a join that awaits it.
                let task = idle[idle.len() - 1];
                if matches!(owner, Owner::Task(under) if under > task) {
                    return;
                }
                self.say(thread, if self.tasks[task].runs.is_empty() { 's' } else { 'r' }, task);
                self.stacks[thread].push(Frame::Run(task));
                self.go_on(thread);
            }
            (6..8, Some(Frame::Run(task))) => self.pop(thread, 'y', task),
            (8..10, Some(Frame::Run(task))) => {
                self.say(thread, 'e', self.spans.len());
                self.tasks[task].spans.push(self.spans.len());
                self.spans.push((task, vec![thread]));
            }
            (10, None | Some(Frame::Run(_))) => {
                self.say(thread, 'g', 0);
                self.groups.push((owner, self.step));
            }
            (11, None | Some(Frame::Run(_))) => {
                self.say(thread, 'j', self.joins);
                self.stacks[thread].push(Frame::Join(self.joins));
                self.joins += 1;
            }
            (12.., Some(Frame::Run(task))) => match self.tasks[task].spans.len() {
                0 => {
                    self.tasks[task].done = true;
                    self.pop(thread, 't', task);
                }
                open => {
                    let span = self.tasks[task].spans.remove(choice % open);
                    self.say(thread, 'l', span);
                }
            },
            (12.., Some(Frame::Join(join))) => {
                self.end_join(thread, join, !choice.is_multiple_of(3))
            }
            _ => {}
        }
    }

    /// Acts at random, and then only in ways that bring everything to an end.
    fn new(mut seed: u64) -> Self {
        let mut random = |limit: usize| {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % limit
        };
        let mut scheduler = Self::default();
        for _ in 0..4000 {
            scheduler.act(random(THREADS), random(16), random(99));
        }
        for _ in 0..4000 {
            scheduler.act(random(THREADS), [3, 12][random(2)], random(99));
        }
        assert!(scheduler.stacks.iter().all(Vec::is_empty) && scheduler.tasks.len() > 100);
        scheduler
    }
}

#[test]
fn runs_pieces_parents_and_scopes_are_the_schedulers() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "tasks/script.c", &[]);
    for seed in 0..3 {
        let plan = Scheduler::new(seed);
        std::fs::write(sandbox.path("script"), &plan.script).unwrap();
        let trace = sandbox.record(&["./app", "script"]);
        succeed(&mut sandbox.weftline(&["run", "--profile", "-o", "p.weft", "./app", "script"]));
        let profile = sandbox.summary(&["p.weft"]);
        assert!(
            [&trace.summary, &profile].iter().all(|summary| list(&summary["warnings"]).is_empty())
        );

        let names = |kind, key| -> BTreeMap<u64, &str> {
            trace
                .all(kind)
                .into_iter()
                .map(|line| (number(&line[key]), line["name"].as_str().unwrap()))
                .collect()
        };
        let (threads, tasks, joins) =
            (names("thread", "thread"), names("task", "id"), names("sync", "scope"));
        let index = |names: &BTreeMap<u64, &str>, key: &Value| -> Option<usize> {
            Some(names[&key.as_u64()?].trim_start_matches(['t', 'j']).parse().unwrap())
        };
        let places = |lines: Vec<&Value>| -> Vec<usize> {
            lines.into_iter().map(|line| index(&threads, &line["thread"]).unwrap()).collect()
        };
        for (at, expected) in plan.tasks.iter().enumerate() {
            let name = format!("t{at}");
            let task = one(&trace, "task", &name);
            let parent = if let Owner::Task(parent) = expected.owner { Some(parent) } else { None };
            let found = (
                places(list(&task["runs"]).iter().collect()),
                index(&tasks, &task["parent"]),
                index(&joins, &task["scope"]),
            );
            assert_eq!(
                found,
                (expected.runs.clone(), parent, expected.join),
                "seed {seed}, {name}"
            );
            assert_eq!(task_type(&profile, &name)["yields"], expected.runs.len() - 1);
        }
        for (at, (task, expected)) in plan.spans.iter().enumerate() {
            let name = format!("s{at}");
            let mut pieces = trace.named("span", &name);
            pieces.sort_by_key(|piece| number(&piece["start_ns"]));
            assert!(pieces.iter().all(|piece| index(&tasks, &piece["task"]) == Some(*task)));
            assert_eq!(
                (&places(pieces), trace.calls(&name), calls(&profile, &name)),
                (expected, 1, 1),
                "seed {seed}, {name}"
            );
        }
        assert!(plan.tasks.iter().filter(|task| task.join.is_some()).count() > 50);
    }
}
