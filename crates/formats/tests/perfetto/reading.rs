//! Track events.

use std::io::Write;
use std::os::fd::AsRawFd;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::support::contents::Contents;
use crate::{bytes, field, origin, read, rows, support, values};

/// The descriptors come last, children before parents.
pub const SLICES: &str = r#"
    #1 @100 track_event { type: TYPE_SLICE_BEGIN track_uuid: 2 name: "outer" flow_ids: [7, 8]
        source_location { file_name: "a.c" function_name: "f" line_number: 12 }
        debug_annotations { name: "int" int_value: -3 }
        debug_annotations { name: "yes" bool_value: true }
        debug_annotations { name: "tree" dict_entries { name: "a\"" double_value: 0.5 }
            dict_entries { name: "b" array_values { uint_value: 1 } array_values { string_value: "x" } } }
        debug_annotations { name: "old" nested_value { nested_type: DICT dict_keys: "k"
            dict_values { nested_type: ARRAY array_values { bool_value: false } } } } }
    #1 @190 track_event { type: TYPE_SLICE_END track_uuid: 2
        debug_annotations { name: "result" string_value: "ok" } }
    #2 @120 track_event { type: TYPE_SLICE_BEGIN track_uuid: 2 name: "inner" }
    #2 @130 track_event { type: TYPE_SLICE_END track_uuid: 2 }
    #2 @140 track_event { type: TYPE_SLICE_BEGIN track_uuid: 3 name: "copy" flow_ids: 7 }
    #2 @200 track_event { type: TYPE_SLICE_END track_uuid: 3 }
    #2 @210 track_event { type: TYPE_INSTANT track_uuid: 2 name: "done" terminating_flow_ids: 7 }
    #2 @220 track_event { type: TYPE_SLICE_END track_uuid: 2 }
    #2 @110 track_event { type: TYPE_COUNTER track_uuid: 4 counter_value: 5 }
    #2 @150 track_event { type: TYPE_COUNTER track_uuid: 4 double_counter_value: 0.25 }
    track_descriptor { uuid: 4 parent_uuid: 3 name: "heap"
        counter { unit: UNIT_SIZE_BYTES unit_multiplier: 1024 } }
    track_descriptor { uuid: 3 parent_uuid: 1 static_name: "GPU" }
    track_descriptor { uuid: 2 thread { pid: 40 tid: 41 thread_name: "main" } }
    track_descriptor { uuid: 1 process { pid: 40 process_name: "app" } }
    trace_config { duration_ms: 1 }
"#;

#[test]
fn events_may_come_in_any_order_and_before_their_tracks() {
    let Some((trace, contents)) = read(SLICES) else { return };
    let spans = [("GPU", "copy", 40, 100), ("main", "outer", 0, 90), ("main", "inner", 20, 30)];
    assert_eq!(rows(&contents.spans), spans);
    assert_eq!(rows(&contents.instants), [("main", "done", 110, 110)]);
    assert_eq!(values(&contents), [("heap", 10, 5120.0), ("heap", 50, 256.0)]);
    assert_eq!(trace.counters().unwrap()[0].unit, "bytes");
    let processes = trace.processes().unwrap();
    assert_eq!(processes.iter().map(|it| (it.pid, &*it.name)).collect::<Vec<_>>(), [(40, "app")]);

    let arguments = contents.spans[1].arguments.iter().map(|(key, value)| format!("{key}={value}"));
    let expected = [
        "int=-3".to_owned(),
        format!("old={:?}", r#"{"k":[false]}"#),
        r#"result="ok""#.to_owned(),
        format!("tree={:?}", r#"{"a\"":0.5,"b":[1,"x"]}"#),
        r#"yes="true""#.to_owned(),
    ];
    assert_eq!(arguments.collect::<Vec<_>>(), expected);
    let site = &trace.sites().unwrap()[0];
    assert_eq!((&*site.function, &*site.file, site.line), ("f", "a.c", 12));

    let time = |end: &Option<(_, u64)>| end.as_ref().map(|end| end.1);
    let links: Vec<_> = contents.links.iter().map(|it| (time(&it.from), time(&it.to))).collect();
    assert_eq!(links, [(Some(40), Some(110)), (Some(0), None), (Some(0), Some(40))]);
    let messages = support::summary(&trace).messages;
    assert_eq!((messages.matched, messages.unmatched), (2, 1));
    let skipped = [("end with no begin".to_owned(), 1), ("trace_config".to_owned(), 1)];
    assert_eq!(origin(&trace).skipped, skipped.into());
    assert_eq!(origin(&trace).records["track_event"], 10);
    assert!(trace.run().complete && trace.run().warnings.is_empty());
}

#[test]
fn a_pipe_is_read_once_and_says_what_came_late() {
    let Some(bytes) = bytes(SLICES) else { return };
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&bytes).unwrap();
    drop(writer);
    let trace = support::open(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref()).unwrap();
    let lengths = Contents::of(&trace).spans.into_iter().map(|span| span.end - span.start);
    assert_eq!(lengths.sum::<u64>(), 90 + 10 + 60);
    assert!(trace.run().warnings[0].contains("a pipe is read only once"));
}

#[test]
fn compressed_packets_and_gzip_change_nothing() {
    let Some(plain) = bytes(SLICES) else { return };
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::default());
    deflater.write_all(&plain).unwrap();
    let deflated = field(1, &field(50, &deflater.finish().unwrap()));
    let frames =
        plain.chunks(300).flat_map(|part| compress_to_vec(part, CompressionLevel::Fastest));
    let zstd = field(1, &field(133, &frames.collect::<Vec<_>>()));
    let contents = |bytes: &[u8]| Contents::of(&support::open_bytes(bytes).unwrap());
    for packed in [support::gzip(&plain), support::gzip(&deflated), deflated, zstd] {
        assert_eq!(contents(&packed), contents(&plain));
        assert!(support::open_bytes(packed).unwrap().run().complete);
    }
}

/// As the SDK writes: each sequence has its own names, clock and sums.
pub const INCREMENTAL: &str = r#"
    #1 clock_snapshot { primary_trace_clock: BUILTIN_CLOCK_BOOTTIME clocks { clock_id: 6 @1000000 }
        clocks { clock_id: 3 @400000 } clocks { clock_id: 1 @1700000000000000000 } }
    #2 sequence_flags: 1 previous_packet_dropped: 1
        trace_packet_defaults { timestamp_clock_id: 64
            track_event_defaults { track_uuid: 2 extra_counter_track_uuids: 9 } }
        clock_snapshot { clocks { clock_id: 3 @500000 }
            clocks { clock_id: 64 @7 is_incremental: true unit_multiplier_ns: 1000 } }
    #2 @1 track_descriptor { uuid: 2 thread { pid: 1 tid: 2 thread_name: "a" } }
    #2 track_descriptor { uuid: 9 parent_uuid: 2
        counter { type: COUNTER_THREAD_TIME_NS is_incremental: true unit_multiplier: 10 } }
    #3 sequence_flags: 1 track_descriptor { uuid: 3 thread { pid: 1 tid: 3 thread_name: "b" } }
        interned_data { event_names { iid: 1 name: "other" } }
    #3 clock_snapshot { clocks { clock_id: 6 @1100000 } clocks { clock_id: 64 @50 } }
    #2 @2 sequence_flags: 2 interned_data { event_names { iid: 1 name: "first" }
            debug_annotation_names { iid: 1 name: "key" } event_categories { iid: 1 name: "gfx" }
            debug_annotation_string_values { iid: 1 str: "text" } }
        track_event { type: TYPE_SLICE_BEGIN name_iid: 1 category_iids: 1 categories: "ui"
            extra_counter_values: 5
            debug_annotations { name_iid: 1 string_value_iid: 1 } }
    #3 @3550 timestamp_clock_id: 64 sequence_flags: 2 track_event { type: TYPE_INSTANT name_iid: 1 }
    #2 @504000 timestamp_clock_id: 3 sequence_flags: 2 track_event { type: TYPE_INSTANT name_iid: 1 }
    #2 @4 sequence_flags: 2 track_event { type: TYPE_SLICE_END extra_counter_values: 2 }
    #2 @1 sequence_flags: 2 previous_packet_dropped: 1 track_event { type: TYPE_INSTANT name_iid: 1 }
    #2 @1 sequence_flags: 2 track_event { type: TYPE_INSTANT name_iid: 1 }
    #2 @1120000 sequence_flags: 3 interned_data { event_names { iid: 1 name: "second" } }
        track_event { type: TYPE_INSTANT name_iid: 1 track_uuid: 2
            extra_counter_track_uuids: 9 extra_counter_values: 1 }
    #4 @5 sequence_flags: 2 track_event { type: TYPE_INSTANT name_iid: 1 }
    #5 @5 timestamp_clock_id: 64 track_event { type: TYPE_INSTANT name: "no clock" }
"#;

#[test]
fn each_sequence_keeps_its_state_until_it_is_cleared_or_lost() {
    let Some((trace, contents)) = read(INCREMENTAL) else { return };
    // The first event is at 500,000 + 3,000 on the monotonic clock, 1,103,000 on the boot clock.
    assert_eq!(trace.run().started_unix_ns, 1_700_000_000_000_103_000);
    assert_eq!(rows(&contents.spans), [("a", "first", 0, 4000)]);
    assert_eq!(contents.spans[0].arguments["key"], r#""text""#);
    assert_eq!(trace.regions().unwrap()[0].class, "gfx,ui");
    let instants =
        [("a", "first", 1000, 1000), ("a", "second", 17000, 17000), ("b", "other", 500, 500)];
    assert_eq!(rows(&contents.instants), instants);
    let sums = [(0, 50.0), (4000, 70.0), (17000, 10.0)];
    assert_eq!(values(&contents), sums.map(|(time, value)| ("thread_time", time, value)));
    assert_eq!(origin(&trace).skipped["event whose sequence's state was lost"], 3);
    assert_eq!(origin(&trace).skipped["event with no time"], 1);
    assert!(trace.run().warnings[0].contains("gaps: 1"), "{:?}", trace.run().warnings);
}

#[test]
fn clocks_are_related_through_others_and_by_snapshots_that_come_late() {
    let Some((_, contents)) = read(
        r#"
        #1 @1000 track_event { type: TYPE_INSTANT name: "boot" }
        #1 @10 timestamp_clock_id: 3 track_event { type: TYPE_INSTANT name: "before sleep" }
        #1 @110 timestamp_clock_id: 3 track_event { type: TYPE_INSTANT name: "after sleep" }
        #1 @9025 timestamp_clock_id: 200 track_event { type: TYPE_INSTANT name: "two hops" }
        clock_snapshot { clocks { clock_id: 200 @9000 } clocks { clock_id: 3 @0 } }
        clock_snapshot { clocks { clock_id: 3 @0 } clocks { clock_id: 6 @1000 } }
        clock_snapshot { clocks { clock_id: 3 @100 } clocks { clock_id: 6 @5000 } }
        "#,
    ) else {
        return;
    };
    let times: Vec<_> = contents.instants.iter().map(|it| (&*it.name, it.start)).collect();
    assert_eq!(times, [("boot", 0), ("before sleep", 10), ("two hops", 25), ("after sleep", 4010)]);
}

/// As older Chrome writes.
pub const LEGACY: &str = r#"
    #1 incremental_state_cleared: true process_descriptor { pid: 5 cmdline: "chrome" }
    #1 thread_descriptor { pid: 5 tid: 6 reference_timestamp_us: 1000 }
    #1 track_event { timestamp_delta_us: 0 name: "thread_name" legacy_event { phase: 77 }
        debug_annotations { name: "name" string_value: "UI" } }
    #1 interned_data { event_names { iid: 4 name: "B" } }
        track_event { timestamp_delta_us: 0 legacy_event { phase: 66 name_iid: 4 } }
    #1 track_event { timestamp_absolute_us: 1002 name: "X"
        legacy_event { phase: 88 duration_us: 3 bind_id: 1 flow_direction: FLOW_OUT } }
    #1 track_event { timestamp_delta_us: 10 legacy_event { phase: 69 } }
    #1 track_event { timestamp_delta_us: 1 name: "load" legacy_event { phase: 98 global_id: 1 } }
    #1 track_event { timestamp_delta_us: 1 name: "load" legacy_event { phase: 98 global_id: 2 } }
    #1 track_event { timestamp_delta_us: 1 name: "load" legacy_event { phase: 101 global_id: 1 } }
    #1 track_event { timestamp_delta_us: 1 name: "load" legacy_event { phase: 101 global_id: 2 } }
    #1 track_event { timestamp_delta_us: 1 name: "hop" legacy_event { phase: 115 unscoped_id: 1 } }
    #1 track_event { timestamp_delta_us: 1 name: "hop"
        legacy_event { phase: 102 unscoped_id: 1 tid_override: 7 } }
    #1 track_event { timestamp_delta_us: 1 name: "in"
        legacy_event { phase: 73 bind_id: 1 flow_direction: FLOW_IN pid_override: 8 tid_override: 9 } }
    #1 track_event { timestamp_delta_us: 1 name: "cats" legacy_event { phase: 67 }
        debug_annotations { name: "value" int_value: 2 } debug_annotations { name: "fed" int_value: 1 } }
    #1 track_event { timestamp_delta_us: 1 name: "object" legacy_event { phase: 79 } }
"#;

#[test]
fn legacy_phases_mean_what_they_do_in_json() {
    let Some((trace, contents)) = read(LEGACY) else { return };
    let spans = [
        ("UI", "B", 0, 10_000),
        ("UI", "X", 2000, 5000),
        ("async 1", "load", 11_000, 13_000),
        ("async 2", "load", 12_000, 14_000),
    ];
    assert_eq!(rows(&contents.spans), spans);
    assert_eq!(contents.instants[0].place.0, 1);
    let ends =
        |it: &support::contents::Link| (it.from.clone().unwrap().1, it.to.clone().unwrap().1);
    assert_eq!(
        contents.links.iter().map(ends).collect::<Vec<_>>(),
        [(2000, 17_000), (15_000, 16_000)]
    );
    assert_eq!(values(&contents), [("cats", 18_000, 2.0), ("cats fed", 18_000, 1.0)]);
    assert_eq!(trace.processes().unwrap()[0].name, "chrome");
    assert_eq!(origin(&trace).skipped, [("event of phase O".to_owned(), 1)].into());
}

#[test]
fn a_track_for_each_request_does_not_make_a_row_for_each() {
    let request = |n: u64| {
        let (uuid, start, end) = (n + 10, n * 10, n * 10 + 15);
        format!(
            "track_descriptor {{ uuid: {uuid} parent_uuid: {uuid} name: 'request' }}
#1 @{start} track_event {{ type: TYPE_SLICE_BEGIN track_uuid: {uuid} name: 'serve' }}
#1 @{end} track_event {{ type: TYPE_SLICE_END track_uuid: {uuid} }}\n"
        )
    };
    let Some((trace, _)) = read(&(0..500).map(request).collect::<String>()) else { return };
    let summary = support::summary(&trace);
    let serve = support::region(&summary, "serve");
    assert_eq!((serve.calls.unwrap(), serve.exclusive_ns), (500, 500 * 15));
    assert_eq!(trace.tracks().unwrap().len(), 16 + 2);
}
