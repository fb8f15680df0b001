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
