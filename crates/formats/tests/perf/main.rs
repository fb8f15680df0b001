//! perf's files, against what perf itself says of them.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::process::Command;

use support::{open, open_bytes, region, skip, stdout, summary};
use weftline_store::{ALL_TIME, Trace};

/// Each sample's tid and time since the first, in order.
fn samples(trace: &Trace) -> Vec<(u32, u64)> {
    let (mut all, tracks) = (Vec::new(), trace.tracks().unwrap());
    trace
        .scan_samples(ALL_TIME, |sample| {
            all.push((tracks[sample.track.index()].tid, sample.time));
            Ok(())
        })
        .unwrap();
    from_first(all)
}

fn from_first(mut all: Vec<(u32, u64)>) -> Vec<(u32, u64)> {
    let first = all.iter().map(|(_, time)| *time).min().unwrap();
    all.iter_mut().for_each(|(_, time)| *time -= first);
    all.sort_unstable();
    all
}

#[test]
fn every_form_has_perfs_samples_threads_times_and_functions() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |line: &str| {
        let mut command = Command::new("sh");
        command.args(["-ec", line]).current_dir(&folder).env("HOME", folder.path());
        command
    };
    if !shell("perf record -e cpu-clock -o probe true").output().unwrap().status.success() {
        return skip("perf cannot record here");
    }
    fs::write(folder.path().join("work.c"), include_str!("work.c")).unwrap();
    stdout(&mut shell("gcc -g -pthread work.c -o 'a (b)'"));
    let record = "perf record -e cpu-clock -c 1000000";
    for how in ["-g -o data './a (b)'", "-o data './a (b)'", "-g -o - './a (b)' >data"] {
        stdout(&mut shell(&format!(
            "rm -f data; {record} {how}; perf script --ns --header -F +pid -i data >text"
        )));
        let listed = stdout(&mut shell("perf script --ns -G -F tid,time,ip,sym -i data"));
        let rows =
            Vec::from_iter(listed.lines().map(|line| Vec::from_iter(line.split_whitespace())));
        let time = |row: &[&str]| row[1].replace(['.', ':'], "").parse().unwrap();
        let expected =
            from_first(rows.iter().map(|row| (row[0].parse().unwrap(), time(row))).collect());
        for file in ["data", "text"] {
            let trace = open(&folder.path().join(file)).unwrap();
            let all = summary(&trace);
            assert_eq!(samples(&trace), expected, "{how}: {file}");
            assert_eq!(
                (all.processes, all.threads, all.complete),
                (2, 3, true),
                "{:?}",
                all.warnings
            );
            for name in ["in_main", "in_thread", "in_child"] {
                let (row, count) =
                    (region(&all, name), rows.iter().filter(|row| row[3] == name).count());
                assert_eq!(row.calls, None);
                assert!(
                    (row.exclusive_ns as f64 / 1e6 - count as f64).abs() < 2.0,
                    "{row:?}: {count}"
                );
            }
        }
    }

    stdout(&mut shell(&format!("rm data; {record} -g -o data './a (b)'")));
    let mut bytes = fs::read(folder.path().join("data")).unwrap();
    let whole = samples(&open_bytes(&bytes).unwrap());
    // perf writes the data's size last, so one that is killed leaves 0 there and no features.
    let word = |at: usize| u64::from_ne_bytes(bytes[at..][..8].try_into().unwrap()) as usize;
    bytes.truncate(word(40) + word(48));
    bytes[48..56].fill(0);
    let killed = open_bytes(&bytes).unwrap();
    assert_eq!((samples(&killed), killed.run().complete), (whole, false));
    let cut = open_bytes(&bytes[..bytes.len() - 1003]).unwrap();
    assert!(!cut.run().complete && !samples(&cut).is_empty());
    assert!(open_bytes(&bytes[..60]).err().unwrap().to_string().contains("cut short"));
}

#[test]
fn text_may_have_spaces_brackets_processors_and_several_events() {
    let text = "# captured on: some day
my job 7/8 [001] 10.001000: 2000 cycles:P:
\t  401000 std::vector<int>::push_back(int const&) const+0x10 (/opt/my app (deleted))
  vector.h:12
\t  402000 main+0x2 (/opt/my app (deleted))

my job 7/8 [001] 10.001500: 1 page-faults:
\t  402000 main+0x2 (/opt/my app (deleted))

my job 7/8 [000] 10.002000: 2000 cycles:P:
\t  403000 [unknown] (/lib/libm.so.6)
\t  402000 main+0x2 (/opt/my app (deleted))

          my job 7/8 [000] 10.004000: 4000 cycles:P:  402000 main+0x2 (/opt/my app (deleted))
";
    for text in [text.to_owned(), text.replace('\n', "\r\n").replace('\t', "        ")] {
        let trace = open_bytes(text).unwrap();
        let all = summary(&trace);
        let names = ["std::vector<int>::push_back(int const&) const", "[libm.so.6]", "main"];
        assert_eq!(names.map(|name| region(&all, name).exclusive_ns / 1000), [1000, 1000, 2000]);
        assert_eq!(
            (region(&all, "main").inclusive_ns, &*all.per_thread[0].name),
            (4_000_000, "my job")
        );
        assert_eq!(all.source.unwrap().skipped["sample of page-faults"], 1);
        let site = trace.sites().unwrap().iter().find(|site| site.line == 12).unwrap();
        assert_eq!((&*site.file, &*site.module), ("vector.h", "/opt/my app (deleted)"));
    }
    let lost = summary(
        &open_bytes(format!("{text}my job 7/8 10.005000: PERF_RECORD_LOST lost 6\n")).unwrap(),
    );
    assert_eq!((lost.complete, lost.dropped_events), (false, 6));
    let [cut, trimmed] = [14, 1].map(|less| open_bytes(&text[..text.len() - less]).unwrap());
    assert_eq!([cut.run().complete, trimmed.run().complete], [false, true]);
    support::fuzz::bytes(text.as_bytes(), 300);
}

/// A recording of one sample of `cpu-clock`, as a file and as a pipe's stream. `description` is the
/// feature that names its event.
fn recordings(description: &[u8]) -> [Vec<u8>; 2] {
    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
    let record =
        |kind: u64, body: &[u8]| [&words(&[kind | (body.len() as u64 + 8) << 48]), body].concat();
    let sample = record(9, &words(&[0x1000, 7 << 32 | 7, 5000]));
    let header = words(&[104, 80, 104, 80, 184, 32, 0, 0, 1 << 12, 0, 0, 0]);
    let (no_ids, table) = (words(&[0, 0]), words(&[232, description.len() as u64]));
    let file = [b"PERFILE2", &*header, &attr(), &no_ids, &sample, &table, description];
    let feature = record(80, &[&words(&[12]), description].concat());
    let pipe = [b"PERFILE2", &*words(&[16]), &record(64, &attr()), &feature, &sample];
    [file.concat(), pipe.concat()]
}

/// A `perf_event_attr` of 64 bytes, for samples with an address, a thread and a time.
fn attr() -> Vec<u8> {
    [64 << 32 | 1u64, 0, 1000, 7, 0, 0, 0, 0].iter().flat_map(|it| it.to_le_bytes()).collect()
}

#[test]
fn damaged_counts_of_events_and_ids_are_errors() {
    let description = |[events, ids, name]: [u32; 3]| {
        let [events, size, ids, name] = [events, 64, ids, name].map(u32::to_le_bytes);
        [&events[..], &size, &attr(), &ids, &name, b"clk\0", &[1; 8]].concat()
    };
    for bytes in recordings(&description([1, 1, 4])) {
        assert_eq!(samples(&open_bytes(&bytes).unwrap()), [(7, 0)]);
        support::fuzz::bytes(&bytes, 300);
    }
    for counts in [[u32::MAX, 1, 4], [1, u32::MAX, 4], [1, 1, u32::MAX]] {
        for bytes in recordings(&description(counts)) {
            let error = open_bytes(bytes).err().unwrap().to_string();
            assert!(error.contains("does not fit its counts"), "{counts:?}: {error}");
        }
    }
    // With no description, the ids are found through the attr.
    let [mut file, _] = recordings(&[]);
    file[72..80].fill(0);
    file[176..184].fill(0x7f);
    assert!(open_bytes(file).err().unwrap().to_string().contains("ids lie past its end"));
}
