//! Real traces, against what their sources and Perfetto's schema say of them.

use weftline_model::TrackId;
use weftline_store::{ALL_TIME, Activity, Trace};

use crate::origin;
use crate::support::contents::Contents;
use crate::support::{self, summary};

fn open(name: &str) -> Option<Trace> {
    let trace = support::open(&support::shared(name)?).unwrap();
    assert!(trace.run().complete, "{:?}", trace.run().warnings);
    Some(trace)
}

#[test]
fn chrome_has_the_slices_that_perfetto_finds() {
    let Some(trace) = open("perfetto/chrome.pftrace") else { return };
    let summary = summary(&trace);
    let calls = summary.regions.iter().map(|row| row.calls.unwrap());
    assert_eq!(calls.chain(summary.instants.iter().map(|row| row.count)).sum::<u64>(), 147_906);
    // Perfetto counts the idle task's too.
    assert_eq!(summary.processes, 15 - 1);
    let records = ["track_event", "track_descriptor", "service_event", "clock_snapshot"];
    assert_eq!(records.map(|kind| origin(&trace).records[kind]), [292_326, 864, 270, 144]);

    let (labels, regions) = (trace.labels().unwrap(), trace.regions().unwrap());
    let mut found = Vec::new();
    for track in (0..trace.tracks().unwrap().len() as u32).map(TrackId) {
        let mut inner = [0; 256];
        let visit = |activity| {
            if let Activity::Span(span) = activity {
                let (length, depth) = (span.end - span.start, span.lane as usize);
                let own = length.saturating_sub(std::mem::take(&mut inner[depth + 1]));
                inner[depth] += length;
                let name = &regions[labels[span.label.index()].region.index()].name;
                found.extend((name == "Document::updateStyle").then_some((length, own, depth)));
            }
            Ok(())
        };
        trace.scan_track(track, ALL_TIME, visit).unwrap();
    }
    assert!(found.contains(&(2_533_000, 31_000, 6)));
}

#[test]
fn android_has_its_event_and_its_kernel_s() {
    let Some(trace) = open("perfetto/android-sched.perfetto-trace") else { return };
    let contents = Contents::of(&trace);
    assert_eq!(contents.instants.iter().map(|it| &it.name).collect::<Vec<_>>(), ["Hello Trace"]);
    assert_eq!(contents.values.len(), 11_855);
    let records = &origin(&trace).records;
    assert_eq!((records["ftrace sched_switch"], records["ftrace_events"]), (15_267, 1863));
    let kernel = records.iter().filter(|(kind, _)| kind.starts_with("ftrace "));
    assert_eq!(kernel.map(|(_, count)| count).sum::<u64>(), 35_877);
    // Counted with Perfetto's schema: the switches to a thread other than the idle one.
    assert_eq!(contents.spans.len(), 9615);
}

#[test]
fn a_trace_with_no_events_opens_empty() {
    let Some(trace) = open("perfetto/qmljulia.pftrace") else { return };
    assert_eq!((summary(&trace).events, origin(&trace).records.values().sum::<u64>()), (0, 23));
}
