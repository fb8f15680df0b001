//! The critical path and what-if, against the longest of all paths through a random program.

use proptest::prelude::*;
use weftline_analysis::{Explainer, Filter};
use weftline_model::*;
use weftline_store::{Alone, Trace, TraceWriter};

const RANKS: usize = 3;
const NAMES: [&str; 4] = ["a", "b", "receive", "barrier"];
const RECEIVE: usize = 2;
const BARRIER: usize = 3;
/// What a call takes once it need wait no more.
const CALL: u64 = 10;

#[derive(Clone, Copy, Debug)]
enum Op {
    Work { rank: usize, region: usize, length: u64 },
    Message { from: usize, to: usize },
    Barrier,
}

/// A span. It takes `length` once all of `after` have ended.
struct Node {
    rank: usize,
    region: usize,
    length: u64,
    after: Vec<usize>,
}

fn programs() -> impl Strategy<Value = Vec<Op>> {
    let work = (0..RANKS, 0..2usize, 1..1u64 << 22);
    let op = prop_oneof![
        4 => work.prop_map(|(rank, region, it)| Op::Work { rank, region, length: 8 * it }),
        3 => (0..RANKS, 1..RANKS).prop_map(|(from, by)| Op::Message { from, to: (from + by) % RANKS }),
        1 => Just(Op::Barrier),
    ];
    prop::collection::vec(op, 0..24)
}

/// A node's first input is its rank's node before it.
fn nodes(program: &[Op]) -> Vec<Node> {
    let first = |rank| Node { rank, region: 0, length: 8000 << rank, after: Vec::new() };
    let mut nodes = Vec::from_iter((0..RANKS).map(first));
    let mut last = Vec::from_iter(0..RANKS);
    for op in program {
        let before = last.clone();
        let mut add = |rank: usize, region, length, others: &[usize]| {
            last[rank] = nodes.len();
            nodes.push(Node { rank, region, length, after: [&[before[rank]], others].concat() });
        };
        match *op {
            Op::Work { rank, region, length } => add(rank, region, length, &[]),
            Op::Message { from, to } => add(to, RECEIVE, CALL, &[before[from]]),
            Op::Barrier => (0..RANKS).for_each(|rank| add(rank, BARRIER, CALL, &before)),
        }
    }
    nodes
}

/// The time in each region on every path that ends with a node.
fn paths(nodes: &[Node], node: usize) -> Vec<[u64; 4]> {
    let own = &nodes[node];
    let mut all = Vec::from_iter(own.after.iter().flat_map(|it| paths(nodes, *it)));
    all.extend(own.after.is_empty().then_some([0; 4]));
    all.iter_mut().for_each(|path| path[own.region] += own.length);
    all.sort_unstable();
    all.dedup();
    all
}

fn ends(nodes: &[Node]) -> Vec<u64> {
    let mut ends = Vec::new();
    for node in nodes {
        ends.push(node.length + node.after.iter().map(|it| ends[*it]).max().unwrap_or(0));
    }
    ends
}

/// Rank 0's clock is `skew` ahead.
fn write(nodes: &[Node], skew: u64) -> Trace {
    let ends = ends(nodes);
    let clock = |rank, time: u64| if rank == 0 { time + skew } else { time };
    let end = |node: usize| clock(nodes[node].rank, ends[node]);
    let start = |node: usize| nodes[node].after.first().map_or(clock(node, 0), |it| end(*it));
    let track = |node: usize| TrackId(nodes[node].rank as u32);
    let point = |node| Some(Point { track: track(node), time: end(node) });

    let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
    writer.definitions.hosts.push(Host::default());
    let region = |it: usize| Region { name: NAMES[it].into(), waits: it > 1, ..Region::default() };
    let tags = [0, 1, 2, 3].map(|it| writer.definitions.tag(region(it), None));
    for number in 0..RANKS as u32 {
        let own = Vec::from_iter((0..nodes.len()).filter(|it| track(*it).0 == number));
        let (process, last) = (ProcessId(number), end(own[own.len() - 1]));
        writer.definitions.processes.push(Process { number, ..Process::default() });
        writer.definitions.tracks.push(Track { process, end: last, ..Track::default() });
        let mut out = writer.track(TrackId(number));
        for node in own {
            out.enter(tags[nodes[node].region], start(node)).unwrap();
            out.leave(0, end(node)).unwrap();
        }
        let written = out.finish(last).unwrap();
        writer.add_track(written);
    }
    for (node, own) in nodes.iter().enumerate() {
        if own.region == RECEIVE {
            let (kind, from, to) = (LinkKind::Message, point(own.after[1]), point(node));
            writer.add_link(&Link { kind, from, to, ..Link::default() }).unwrap();
        } else if (own.region, own.rank) == (BARRIER, 0) {
            let arrival = |it| Arrival {
                track: track(it),
                arrived: start(it),
                left: end(it),
                ..Arrival::default()
            };
            let (region, members) = (tags[BARRIER].region, (node..node + RANKS).map(arrival));
            let sync = Sync { region, members: members.collect(), ..Sync::default() };
            writer.add_sync(&sync).unwrap();
        }
    }
    Trace::open(writer.finish(Run::default()).unwrap().path()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_critical_path_is_the_longest(program in programs(), eighths in 0..24u64) {
        let nodes = nodes(&program);
        let all = Vec::from_iter((0..nodes.len()).flat_map(|it| paths(&nodes, it)));
        let trace = write(&nodes, 0);
        let (explainer, found) = Explainer::of(&trace, &Filter::default()).unwrap();
        let time = |name| found.critical_path.regions.iter().find(|it| it.name == name);
        let ours = NAMES.map(|name| time(name).map_or(0, |it| it.ns));
        prop_assert!(all.contains(&ours), "{ours:?}");
        prop_assert_eq!(Some(ours.iter().sum::<u64>()), all.iter().map(|it| it.iter().sum()).max());

        let changed = all.iter().map(|[a, b, c, d]| a * eighths / 8 + b + c + d).max().unwrap();
        let predicted = explainer.what_if(&trace, &[("a".into(), eighths as f64 / 8.0)]);
        prop_assert_eq!(predicted.unwrap(), changed);
    }

    #[test]
    fn windows_keep_the_longest_path(program in programs(), cuts in prop::collection::vec(0.0..1.0, 1..6)) {
        let nodes = nodes(&program);
        let all = Vec::from_iter((0..nodes.len()).flat_map(|it| paths(&nodes, it)));
        let (trace, whole) = (write(&nodes, 0), Filter::default());
        let cuts = cuts.iter().map(|it: &f64| 1 + (it * (trace.run().duration - 1) as f64) as u64);
        let cuts = Vec::from_iter(std::collections::BTreeSet::from_iter(cuts));
        let (explainer, found) = Explainer::cut_at(&trace, &whole, &cuts, &Alone).unwrap().unwrap();
        let time = |name| found.critical_path.regions.iter().find(|it| it.name == name);
        let ours = NAMES.map(|name| time(name).map_or(0, |it| it.ns));
        prop_assert!(all.contains(&ours), "{ours:?}");
        prop_assert_eq!(Some(ours.iter().sum::<u64>()), all.iter().map(|it| it.iter().sum()).max());
        // A node waits from the end of its rank's last until its latest input has ended.
        let (ends, waits) = (ends(&nodes), nodes.iter().filter(|it| it.after.len() > 1));
        let waited = waits.map(|it| it.after.iter().map(|it| ends[*it]).max().unwrap() - ends[it.after[0]]);
        prop_assert_eq!(found.waits.iter().map(|it| it.ns).sum::<u64>(), waited.sum::<u64>());

        for eighths in [0, 4, 20] {
            let changed = all.iter().map(|[a, b, c, d]| a * eighths / 8 + b + c + d).max().unwrap();
            let predicted = explainer.what_if(&trace, &[("a".into(), eighths as f64 / 8.0)]).unwrap();
            prop_assert!(predicted.abs_diff(changed) <= cuts.len() as u64, "{eighths}: {predicted} {changed}");
        }
    }

    #[test]
    fn a_bad_clock_gives_a_caveat(program in programs()) {
        let program = [program, vec![Op::Message { from: 0, to: 1 }]].concat();
        let trace = write(&nodes(&program), 1 << 40);
        let (_, found) = Explainer::of(&trace, &Filter::default()).unwrap();
        prop_assert!(found.caveats.iter().any(|it| it.contains("clocks disagree")));
        prop_assert!(found.critical_path.length_ns <= found.duration_ns);
    }
}
