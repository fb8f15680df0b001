//! Archives that Score-P and libotf2 wrote.

use std::collections::BTreeMap;
use std::fs;

use weftline_model::{Category, LinkKind, SyncKind, TrackKind};
use weftline_store::{ALL_TIME, Activity, Trace};

use crate::support::contents::Contents;
use crate::support::{self, region, summary};
use crate::{Archive, links, moment, printed, syncs, task_name, tasks};

type Ends = [Option<(u32, u64)>; 2];

fn ends(trace: &Trace) -> Vec<(u64, Ends)> {
    let ends =
        |link: &weftline_model::Link| [link.from, link.to].map(|end| Some(moment(trace, end?)));
    links(trace).iter().map(|link| (link.bytes, ends(link))).collect()
}

fn both(from: (u32, u64), to: (u32, u64)) -> Ends {
    [Some(from), Some(to)]
}

#[test]
fn a_ping_pong_has_what_pipit_asserts() {
    let Some(folder) = support::shared("otf2/scorep-pingpong") else { return };
    let trace = support::open(&folder).unwrap();
    printed::check_counts(&folder.join("traces.otf2"), &trace);
    let summary = summary(&trace);
    assert_eq!((summary.complete, summary.events, summary.processes), (true, 120, 2));
    assert_eq!(summary.warnings, [""; 0]);
    let pairs: Vec<_> =
        summary.messages.pairs.iter().map(|it| (it.from, it.to, it.count, it.bytes)).collect();
    assert_eq!(pairs, [(0, 1, 8, 4_177_920), (1, 0, 8, 4_177_920)]);
    let receive = region(&summary, "MPI_Recv");
    assert_eq!(
        (receive.calls.unwrap(), receive.category, receive.waits),
        (16, Category::Message, true)
    );
    // The definitions give 418,210,708 ticks of 2,095,197,216 a second.
    assert_eq!(summary.duration_ns, 199_604_460);
    assert_eq!(trace.processes().unwrap()[1].pid, 26602);
}

#[test]
fn a_run_on_gpus_has_its_metrics() {
    let Some(folder) = support::shared("otf2/scorep-mi300") else { return };
    let trace = support::open(&folder.join("traces.otf2")).unwrap();
    printed::check_counts(&folder.join("traces.otf2"), &trace);
    let summary = summary(&trace);
    assert_eq!((summary.complete, summary.events, summary.processes), (true, 72666, 1));
    assert_eq!(summary.counters.iter().map(|row| row.samples).sum::<u64>(), 72584);
    assert_eq!(summary.regions.iter().map(|row| row.calls.unwrap()).sum::<u64>(), 40);
    let tracks: Vec<_> = trace.tracks().unwrap().iter().map(|track| track.name.as_str()).collect();
    assert_eq!(tracks, ["Master thread", "HIP[0:0]", "HIP[1:0]"]);
}

#[test]
fn spans_are_otf2_prints_across_chunks_mappings_and_clock_offsets() {
    let Some(archive) = Archive::new("clocks") else { return };
    assert!(fs::metadata(archive.path("run/0.evt")).unwrap().len() > 512 << 10);
    assert!(fs::metadata(archive.path("run.def")).unwrap().len() > 256 << 10);
    let trace = support::open(archive.0.path()).unwrap();
    let Some(events) = printed::events(&archive.path("run.otf2"), false) else { return };
    let (mut open, mut expected) = (BTreeMap::new(), Vec::new());
    for event in &events {
        let time = (event.ticks - 10u64.pow(15)).div_ceil(2);
        match open.remove(&event.location) {
            None => drop(open.insert(event.location, time)),
            Some(start) => {
                let name = event.rest.split('"').nth(1).unwrap();
                expected.push((event.location as u32, start, time, name));
            }
        }
    }
    expected.sort_unstable();
    let spans = Contents::of(&trace).spans;
    assert_eq!(spans.len(), 75_000);
    assert!(spans.iter().map(|it| (it.place.0, it.start, it.end, it.name.as_str())).eq(expected));
}

#[test]
fn messages_meet_by_the_order_of_posting_on_any_communicator() {
    let Some(archive) = Archive::new("messages") else { return };
    let trace = archive.open();
    let expected = [
        (1, both((0, 10), (1, 41))),
        (2, both((0, 10), (1, 40))),
        (3, both((0, 50), (2, 70))),
        (4, both((0, 51), (1, 60))),
        (5, both((0, 52), (0, 53))),
        (6, [Some((0, 54)), None]),
        (7, both((1, 61), (2, 72))),
    ];
    assert_eq!(ends(&trace), expected);
    let links = links(&trace);
    let times: Vec<_> = links[..3].iter().map(|link| (link.posted, link.released)).collect();
    assert_eq!(times, [(Some(5), Some(31)), (Some(5), Some(30)), (Some(45), None)]);
    let odd = &trace.communicators().unwrap()[links[2].communicator.unwrap().index()];
    assert!(odd.name == "odd" && trace.groups().unwrap()[odd.group as usize].ranks().eq([2, 0]));
    assert_eq!((links[5].peer.unwrap().0, links[5].tag), (2, Some(8)));
}

#[test]
fn a_matching_probe_holds_its_receives_place() {
    let Some(archive) = Archive::new("probes") else { return };
    // These records are newer than Debian's `otf2-print`.
    let trace = support::open(archive.0.path()).unwrap();
    let expected =
        [(1, both((0, 1), (1, 16))), (2, both((0, 2), (1, 15))), (3, both((0, 3), (1, 14)))];
    assert_eq!(ends(&trace), expected);
}

#[test]
fn collectives_meet_by_the_order_of_their_calls() {
    let Some(archive) = Archive::new("collectives") else { return };
    let trace = archive.open();
    let (regions, syncs) = (trace.regions().unwrap(), syncs(&trace));
    let found = syncs.iter().map(|sync| {
        assert!(sync.members.iter().all(|member| member.sent == sync.members[0].sent));
        let members = sync.members.iter().map(|it| (it.track.0, it.arrived, it.left)).collect();
        (regions[sync.region.index()].name.as_str(), sync.root.map(|root| root.0), members)
    });
    let expected = [
        ("MPI_Bcast", Some(1), vec![(0, 10, 15), (2, 10, 15)]),
        ("MPI_Bcast", Some(1), vec![(0, 20, 25), (1, 20, 25)]),
        ("MPI_Iallreduce", None, vec![(0, 30, 40), (1, 30, 41)]),
        ("MPI_Iallreduce", None, vec![(0, 31, 41), (1, 31, 40)]),
        ("MPI_Barrier", None, vec![(0, 33, 34), (1, 33, 34)]),
        ("MPI_Barrier", None, vec![(0, 50, 51)]),
        ("MPI_Barrier", None, vec![(1, 50, 51)]),
        ("MPI_Win_fence", None, vec![(0, 60, 61), (1, 60, 61)]),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!((syncs[0].kind, syncs[4].kind), (SyncKind::Collective, SyncKind::Barrier));
}

#[test]
fn an_access_lasts_until_it_completes() {
    let Some(archive) = Archive::new("one_sided") else { return };
    let trace = archive.open();
    let expected = [
        (8, both((0, 12), (1, 12))),
        (100, both((0, 10), (1, 20))),
        (200, both((1, 11), (0, 20))),
        (300, both((0, 30), (0, 35))),
    ];
    assert_eq!(ends(&trace), expected);
    let links = links(&trace);
    assert!(links.iter().map(|link| link.kind).eq([
        LinkKind::Put,
        LinkKind::Put,
        LinkKind::Get,
        LinkKind::Get
    ]));
    let stream = &trace.tracks().unwrap()[links[3].to.unwrap().track.index()];
    assert_eq!((stream.name.as_str(), stream.kind), ("stream", TrackKind::Stream));
    let lock = &Contents::of(&trace).instants[1];
    assert_eq!(
        (lock.name.as_str(), lock.arguments["window"].as_str()),
        ("RMA_ACQUIRE_LOCK", "\"window\"")
    );
}

#[test]
fn threads_are_linked_and_tasks_followed() {
    let Some(archive) = Archive::new("threads") else { return };
    let trace = archive.open();
    let end = |end: Option<weftline_model::Point>| end.map(|it| (it.track.0, it.time)).unwrap();
    let found: Vec<_> =
        links(&trace).iter().map(|it| (it.kind.name(), end(it.from), end(it.to))).collect();
    let expected = [
        ("spawn", (0, 1), (2, 2)),
        ("dependency", (2, 4), (0, 5)),
        ("spawn", (0, 10), (1, 12)),
        ("dependency", (1, 60), (0, 62)),
    ];
    assert_eq!(found, expected);

    let tasks = tasks(&trace);
    let found = tasks.iter().map(|task| {
        assert!(task.completed);
        let runs = task.runs.iter().map(|run| (run.track.0, run.start, run.end)).collect();
        (task_name(&trace, task), task.parent, task.depth, task.created.time, runs)
    });
    let expected = [
        ("outer", None, 1, 20, vec![(0, 25, 30), (0, 35, 36), (0, 41, 51)]),
        ("inner", Some(tasks[0].id), 2, 26, vec![(0, 36, 40)]),
        ("untied", Some(tasks[0].id), 2, 27, vec![(0, 30, 35), (1, 42, 49)]),
        ("task", None, 1, 70, vec![(0, 71, 72)]),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    let summary = summary(&trace);
    let [untied, wait] = ["untied", "taskwait"].map(|name| region(&summary, name));
    assert_eq!((untied.calls.unwrap(), untied.inclusive_ns), (1, 5 + 7));
    assert_eq!((wait.waits, wait.exclusive_ns), (true, 22 - 5 - 4));
    assert_eq!(trace.tracks().unwrap()[1].kind, TrackKind::Worker);
    assert!(summary.source.unwrap().skipped.is_empty());
}

#[test]
fn apexs_guids_become_tasks() {
    let Some(archive) = Archive::new("apex") else { return };
    let trace = archive.open();
    let (summary, tasks) = (summary(&trace), tasks(&trace));
    assert_eq!((summary.tasks.count, summary.tasks.max_depth), (6, 3));
    for task in &tasks {
        let parent = tasks.iter().find(|parent| Some(parent.id) == task.parent);
        let process = |task: &weftline_model::Task| moment(&trace, task.created).0;
        assert!(task.id.0 < 1 << 53 && parent.is_none_or(|it| process(it) == process(task)));
        let runs: Vec<_> = task.runs.iter().map(|run| (run.start, run.end)).collect();
        let expected = match task_name(&trace, task) {
            "root" => (None, vec![(0, 10)]),
            "child" => (Some("root"), vec![(20, 30), (40, 45)]),
            _ => (Some("child"), vec![(31, 32)]),
        };
        assert_eq!((parent.map(|it| task_name(&trace, it)), runs), expected);
    }
    let child = region(&summary, "child");
    assert_eq!((child.calls.unwrap(), child.inclusive_ns), (2, 30));
}

#[test]
fn attributes_parameters_metrics_and_samples_keep_their_values() {
    let Some(archive) = Archive::new("values") else { return };
    let trace = archive.open();
    let contents = Contents::of(&trace);
    let text = |values: &BTreeMap<String, String>| {
        values.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    };
    let expected = "f=0.5 i32=-70000 i8=-3 phase=\"warm\" residual=1e-9 size=18446744073709551615 \
                    step=-1 text=\"é\"";
    assert_eq!(text(&contents.spans[0].arguments), expected);
    let instants = contents.instants.iter().map(|instant| text(&instant.arguments));
    assert!(instants.eq(["step=-2", "bytes=512 handle=\"/data\""]));
    let main = &contents.spans[1];
    assert_eq!((main.name.as_str(), main.start, main.end), ("main", 10, 12));
    let values: Vec<_> =
        contents.values.iter().map(|it| (it.1.as_str(), it.2, it.3.as_str())).collect();
    assert_eq!(values, [("load", 100, "0.25"), ("memory", 100, "3072.0"), ("slack", 100, "-4.0")]);
    assert_eq!((trace.tracks().unwrap().len(), trace.run().duration), (1, 100));
    assert_eq!(trace.run().command, ["/bin/app", "-n"]);

    let (sites, stacks, mut found) = (trace.sites().unwrap(), trace.stacks().unwrap(), Vec::new());
    let site =
        |id: weftline_model::SiteId| (sites[id.index()].function.as_str(), sites[id.index()].line);
    let visit = |activity| {
        if let Activity::Span(span) = activity {
            found.extend(trace.labels()?[span.label.index()].site.map(site));
        }
        Ok(())
    };
    trace.scan_track(Default::default(), ALL_TIME, visit).unwrap();
    let visit = |sample: weftline_model::Sample| {
        assert_eq!((sample.time, sample.weight), (11, 250_000));
        let stack = &stacks[sample.stack.index()];
        found.extend([stack, &stacks[stack.caller.unwrap().index()]].map(|stack| site(stack.site)));
        Ok(())
    };
    trace.scan_samples(ALL_TIME, visit).unwrap();
    assert_eq!(found, [("", 42), ("kernel", 42), ("main", 0)]);
}

#[test]
fn gzipped_files_and_a_renamed_anchor_change_nothing() {
    let Some(archive) = Archive::new("messages") else { return };
    let plain = Contents::of(&archive.open());
    for name in ["run.otf2", "run.def", "run/0.evt", "run/1.def"] {
        let packed = support::gzip(&fs::read(archive.path(name)).unwrap());
        fs::write(archive.path(&format!("{name}.gz")), packed).unwrap();
        fs::remove_file(archive.path(name)).unwrap();
    }
    for (old, new) in [("run.otf2.gz", "run.otf2.gz"), ("run.otf2.gz", "anything")] {
        fs::rename(archive.path(old), archive.path(new)).unwrap();
        for path in [archive.path(new), archive.path("")] {
            let trace = support::open(&path).unwrap();
            assert_eq!((trace.run().complete, &Contents::of(&trace)), (true, &plain));
        }
    }
}

/// No writer at hand is that old or big-endian, so `otf2-print` vouches for these bytes.
#[test]
fn reads_version_1_0_from_a_big_endian_machine() {
    let folder = tempfile::tempdir().unwrap();
    let full = u64::to_be_bytes;
    let write = |name: &str, last: u64, records: &[&[u8]]| {
        let bytes = [&[3, 0x23][..], &full(1), &full(last), &records.concat(), &[2, 1]].concat();
        fs::write(folder.path().join(name), bytes).unwrap();
    };
    fs::create_dir(folder.path().join("old")).unwrap();
    let chunk = full(1 << 20);
    let anchor = [
        b"\x03\x23OTF2\0\x01\x01\x01\0\0",
        &chunk[..],
        &chunk,
        &[1, 1],
        &full(1),
        &full(9),
        b"\0\0\0\x02\x01",
    ];
    fs::write(folder.path().join("old.otf2"), anchor.concat()).unwrap();
    let definitions: [&[u8]; 9] = [
        &[5, 6, 3, 0x0f, 0x42, 0x40, 0, 0],
        b"\x0a\x06\0wait\0",
        &[12, 4, 0, 0, 0, 255],
        &[13, 4, 0, 0, 1, 0],
        &[14, 6, 0, 0, 1, 1, 4, 0],
        &[15, 7, 0, 0, 0, 14, 0, 0, 0],
        &[18, 6, 0, 0, 6, 1, 1, 0],
        &[18, 7, 1, 1, 0, 4, 1, 1, 0],
        &[22, 5, 0, 0, 1, 1, 255],
    ];
    write("old.def", 0, &definitions);
    write("old/0.def", 0, &[]);
    let message = [8, 0, 0, 2, 1, 2, 2, 3, 4];
    write(
        "old/0.evt",
        4,
        &[&[5], &full(1), &[12, 0, 14], &message, &[5], &full(258), &[18], &message, &[13, 0]],
    );

    let anchor = folder.path().join("old.otf2");
    if let Some(events) = printed::events(&anchor, true) {
        assert!(events[2].ticks == 258 && events[2].rest.ends_with("Tag: 258, Length: 772"));
    }
    let trace = support::open(&anchor).unwrap();
    assert_eq!(ends(&trace), [(772, both((0, 1000), (0, 258_000)))]);
    let summary = summary(&trace);
    assert_eq!((summary.complete, summary.idle_ns), (true, 257_000));
}
