//! A trace as text. Times are milliseconds.
//!
//! ```text
//! rank 0                          a process and its first thread
//!   0..10 solve                   a span, whose name gives its role
//!   10..12 MPI_Send | to 1        it sends as it begins
//!   12..20 MPI_Recv | from 1      it receives as it ends
//!   20..30 MPI_Bcast | all root   its part in the next collective of all ranks
//! process 1                       the same, with no rank
//! thread                          another track of that rank: thread, worker or stream
//!   0..5 gate | team-barrier      a role
//!   0..5 gate | team              its part in the barrier that the rank's threads leave at that time
//!   5..9 gate | sleep at:main/f   its call path, the outermost first
//!   5..9 write | system io        a call in the C library
//!   samples 0..9 main/f           a sample for each millisecond
//!   cores 2                       the thread may use so many
//!   sample 7 2 main/f@libc.so     a sample's time, weight and stack; a frame may have a #line and a module
//!   ran 0..30 20 5                the thread's life, and for how long it ran and had no processor
//! lock 0@3 1@3                    a lock passes from track 0 to track 1, at these times
//! signal 0@3 1@3                  track 0 posts a semaphore that track 1 waits for
//! spawn 0@1 1@1                   track 0 starts track 1
//! dependency 1@9 0@9              track 0 joins track 1
//! ```

use std::collections::BTreeMap;

use weftline_build::collectives::Member;
use weftline_build::messages::Channel;
use weftline_build::{Arguments, Builder, Job};
use weftline_model::{
    Arrival, Category, Link, LinkKind, Point, Process, ProcessId, ProcessorTime, Region, Resource,
    ResourceKind, Role, Site, Stack, StackId, Sync, SyncKind, Time, Track, TrackId, TrackKind,
};
use weftline_store::Trace;

pub const MS: Time = 1_000_000;

fn time(text: &str) -> Time {
    text.parse::<Time>().unwrap() * MS
}

fn point(text: &str) -> Option<Point> {
    text.split_once('@')
        .map(|(track, at)| Point { track: TrackId(track.parse().unwrap()), time: time(at) })
}

fn stack(builder: &mut Builder, text: &str) -> Option<StackId> {
    let tables = builder.definitions();
    text.split('/').fold(None, |caller, frame| {
        let (function, module) = frame.split_once('@').unwrap_or((frame, "app"));
        let (function, line) =
            function.rsplit_once('#').map_or((function, 0), |it| (it.0, it.1.parse().unwrap()));
        let (function, module) = (function.into(), module.into());
        let site = Site { function, module, line, address: line.into(), ..Site::default() };
        let site = tables.sites.intern(site);
        Some(tables.stacks.intern(Stack { site, caller }))
    })
}

/// Takes a line about how a thread ran, if it is one.
fn add_running(builder: &mut Builder, track: TrackId, line: &str) -> bool {
    match Vec::from_iter(line.split_whitespace())[..] {
        ["sample", at, weight, frames] => {
            let stack = stack(builder, frames).unwrap();
            builder.sample(Point { track, time: time(at) }, stack, time(weight)).unwrap();
        }
        ["samples", times, frames] => {
            let ((start, end), stack) =
                (times.split_once("..").unwrap(), stack(builder, frames).unwrap());
            for at in (time(start)..time(end)).step_by(MS as usize) {
                builder.sample(Point { track, time: at + MS / 2 }, stack, MS).unwrap();
            }
        }
        ["cores", count] => {
            builder.track(track).cpus = vec![(0, count.parse::<u32>().unwrap() - 1)]
        }
        ["ran", life, running, ready] => {
            life.split("..").for_each(|end| builder.cover(track, time(end)));
            let (running_ns, ready_ns) = (time(running), time(ready));
            builder.track(track).processor_time =
                Some(ProcessorTime { running_ns, ready_ns, ..ProcessorTime::default() });
        }
        _ => return false,
    }
    true
}

pub fn trace(text: &str) -> Trace {
    let folder = std::env::temp_dir();
    let job = Job::new(&folder, &());
    let mut builder = Builder::new(&job).unwrap();
    let (mut process, mut track) = (ProcessId(0), TrackId(0));
    let mut barriers = BTreeMap::<_, Sync>::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if add_running(&mut builder, track, line) {
            continue;
        }
        let (line, path) = line.split_once(" at:").map_or((line, None), |it| (it.0, Some(it.1)));
        let path = path.and_then(|path| stack(&mut builder, path));
        let site =
            path.map(|_| builder.definitions().sites.intern(Site { path, ..Site::default() }));
        let (line, more) = line.split_once(" | ").unwrap_or((line, ""));
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let Some((start, end)) = first.split_once("..") else {
            if let "lock" | "signal" | "spawn" | "dependency" = first {
                let (from, to) = rest.split_once(' ').unwrap();
                let semaphore = Resource { kind: ResourceKind::Semaphore, id: 0 };
                let resource = (first == "lock")
                    .then(Resource::default)
                    .or((first == "signal").then_some(semaphore));
                let kind = match first {
                    "lock" | "signal" => LinkKind::Wake,
                    "spawn" => LinkKind::Spawn,
                    _ => LinkKind::Dependency,
                };
                builder
                    .link(&Link {
                        kind,
                        from: point(from),
                        to: point(to),
                        resource,
                        ..Link::default()
                    })
                    .unwrap();
                continue;
            } else if let "rank" | "process" = first {
                let row = Process {
                    number: rest.parse().unwrap(),
                    world: (first == "rank").then_some(0),
                    complete: true,
                    ..Process::default()
                };
                process = builder.add_process(row).unwrap();
            }
            let kind = if rest.is_empty() {
                TrackKind::from_name(first).unwrap()
            } else {
                TrackKind::Thread
            };
            track = builder
                .add_track(Track { process, kind, tid: track.0 + 1, ..Track::default() })
                .unwrap();
            continue;
        };
        let (arrived, left, words) =
            (time(start), time(end), Vec::from_iter(more.split_whitespace()));
        let role = words.iter().find_map(|word| Role::from_name(word));
        let mut region = role.map_or(Region::named(rest), |role| Region::new(rest, role));
        if words.contains(&"system") {
            (region.category, region.waits) = (Category::System, role != Some(Role::Io));
        }
        let tag = builder.tag(region, site).unwrap();
        builder.span(track, tag, (arrived, left), Arguments::NONE).unwrap();
        let (own, arrival) =
            (process.0 as i32, Arrival { track, arrived, left, ..Arrival::default() });
        let channel = |from, to| Channel { world: 0, context: 0, from, to, tag: 0 };
        match words[..] {
            ["to", peer] => builder.message(
                channel(own, peer.parse().unwrap()),
                true,
                Point { track, time: arrived },
                8,
            ),
            ["from", peer] => builder.message(
                channel(peer.parse().unwrap(), own),
                false,
                Point { track, time: left },
                8,
            ),
            ["all", ..] => {
                let root = words.contains(&"root").then_some(process);
                builder.collective(
                    [0, 0],
                    Member { arrival, region: tag.region, root, kind: SyncKind::Collective },
                )
            }
            [.., "team"] => {
                let new = Sync { kind: SyncKind::Barrier, region: tag.region, ..Sync::default() };
                barriers.entry((process, left)).or_insert(new).members.push(arrival);
                Ok(())
            }
            ["system", _] => Ok(()),
            _ if words.len() == usize::from(role.is_some()) => Ok(()),
            _ => panic!("{line} | {more}"),
        }
        .unwrap();
    }
    barriers.into_values().for_each(|sync| builder.sync(sync).unwrap());
    Trace::open(builder.finish("text").unwrap().path()).unwrap()
}
