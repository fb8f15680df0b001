//! Paraver's traces. The real ones are checked against their own text, and against the efficiencies
//! that BSC's model factors give for them.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::io::Read;

use support::{fuzz, open, open_bytes, region, shared, summary};
use weftline_model::{Sync, TrackId};
use weftline_store::{ALL_TIME, Trace};

const RECORDS: &str = "#Paraver (01/02/2020 at 10:00):100:1(3):1:2(2:1,1:1),1
c:1:7:2:1:2
1:1:1:1:1:0:40:1
2:1:1:1:1:0:60000019:5
1:2:1:1:2:0:30:2
1:3:1:2:1:0:10:1
1:3:1:2:1:10:50:3
2:3:1:2:1:10:50000001:2:42000050:300
1:1:1:1:1:40:45:12
1:2:1:1:2:30:100:0
2:1:1:1:1:42:60000019:0
2:1:1:1:1:45:50000001:1
3:1:1:1:1:45:46:3:1:2:1:10:50:64:9
2:1:1:1:1:47:50000001:0
2:3:1:2:1:50:50000001:0:42000050:20
2:1:1:1:1:60:50000002:7:50100004:7:50100003:1
2:3:1:2:1:70:50000002:7:50100004:7
2:1:1:1:1:100:50000002:0
2:3:1:2:1:100:50000002:0
";
const LABELS: &str = "STATES
0    Idle
3    Waiting a message
12    I/O

EVENT_TYPE
9   50000001    MPI Point-to-point
VALUES
1   MPI_Send
2   MPI_Recv

EVENT_TYPE
9   50000002    MPI Collective Comm
VALUES
7   MPI_Bcast

EVENT_TYPE
0   60000019    User function
VALUES
5 __grid_M..OD_solve [__grid_MOD_solve]

EVENT_TYPE
7  42000050 PAPI_TOT_INS [Instr completed]
";

fn small(change: impl Fn(&str) -> String) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.b.prv"), change(RECORDS)).unwrap();
    fs::write(folder.path().join("a.b.pcf"), change(LABELS)).unwrap();
    open(folder.path()).unwrap()
}

fn syncs(trace: &Trace) -> Vec<Sync> {
    let mut all = Vec::new();
    trace
        .scan_syncs(ALL_TIME, |sync| {
            all.push(sync);
            Ok(())
        })
        .unwrap();
    all
}

#[test]
fn states_calls_messages_collectives_and_counters_arrive_however_the_file_is_saved() {
    let changes: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r"),
        |text| text.trim_end().replace('\n', " \n"),
    ];
    for change in changes {
        let trace = small(change);
        let all = summary(&trace);
        assert_eq!(
            (all.complete, all.processes, all.threads, all.duration_ns),
            (true, 2, 3, 100_000)
        );
        let names = ["grid::solve", "I/O", "Idle", "MPI_Send", "MPI_Recv", "MPI_Bcast"];
        assert_eq!(
            names.map(|name| region(&all, name).exclusive_ns / 1000),
            [40, 5, 70, 2, 40, 70]
        );
        assert_eq!((all.regions.len(), all.messages.matched, all.messages.bytes), (6, 1, 64));
        assert_eq!((&*all.counters[0].name, all.counters[0].total), ("PAPI_TOT_INS", Some(320.0)));
        assert_eq!(trace.tracks().unwrap()[1].start, 30_000);
        let [sync] = &syncs(&trace)[..] else { panic!() };
        let arrivals = Vec::from_iter(sync.members.iter().map(|it| (it.track, it.arrived)));
        assert_eq!(arrivals, [(TrackId(0), 60_000), (TrackId(2), 70_000)]);
        assert_eq!(sync.root.map(|root| root.0), Some(0));
    }
}

#[test]
fn what_is_missing_or_wrong_is_said() {
    let all = summary(&open_bytes(RECORDS).unwrap());
    assert!(all.warnings[0].contains("No .pcf"), "{:?}", all.warnings);
    assert_eq!(
        (all.messages.matched, region(&all, "event 50000001 = 2").inclusive_ns),
        (1, 40_000)
    );

    let cut = summary(&open_bytes(&RECORDS[..RECORDS.find("1:2:1:1:2:30").unwrap() + 5]).unwrap());
    assert!(
        !cut.complete && cut.warnings.concat().contains("cut short at line 10"),
        "{:?}",
        cut.warnings
    );
    let stray = summary(&open_bytes(format!("{RECORDS}1:1:1:9:1:0:5:3\n2:1:1:1:1:x\n")).unwrap());
    assert_eq!(stray.source.unwrap().skipped["line that is no record"], 2);
    let error = open_bytes("#Paraver (date):5_ns:1(1):1:1(4000000000:1)\n").err().unwrap();
    assert!(error.to_string().contains("limit"), "{error}");
    fuzz::bytes(RECORDS.as_bytes(), 300);
}

#[test]
fn extraes_runs_have_their_records_and_their_published_efficiency() {
    for (ranks, efficiency) in [(1, 99.93), (2, 99.38), (4, 97.35)] {
        let Some(path) = shared(&format!("paraver/epoch_{ranks}proc.prv.gz")) else { return };
        let mut text = String::new();
        flate2::read::GzDecoder::new(fs::File::open(&path).unwrap())
            .read_to_string(&mut text)
            .unwrap();
        let lines = |kind| text.lines().filter(move |line| line.starts_with(kind));
        let bytes =
            lines("3:").map(|line| line.rsplit(':').nth(1).unwrap().parse::<u64>().unwrap());
        let values = text.split(":42000050:").skip(1);
        let instructions =
            values.map(|it| it.split([':', '\n']).next().unwrap().parse::<f64>().unwrap());

        let trace = open(&path).unwrap();
        let all = summary(&trace);
        assert_eq!((all.processes, all.complete, all.warnings.len()), (ranks, true, 0));
        assert_eq!(
            (all.messages.matched, all.messages.bytes),
            (lines("3:").count() as u64, bytes.sum())
        );
        assert_eq!(
            region(&all, "MPI_Sendrecv").calls,
            Some(text.matches(":50000001:41").count() as u64)
        );
        let counter = all.counters.iter().find(|row| row.name == "PAPI_TOT_INS").unwrap();
        assert_eq!(counter.total, Some(instructions.sum::<f64>()));
        let members = Vec::from_iter(syncs(&trace).iter().map(|sync| sync.members.len()));
        assert_eq!(
            members,
            vec![ranks as usize; text.matches(":50100004:").count() / ranks as usize]
        );
        let in_calls: u64 = all.regions.iter().map(|row| row.exclusive_ns).sum();
        let useful = all.per_thread.iter().map(|row| row.elapsed_ns).sum::<u64>() - in_calls;
        let measured = 100.0 * useful as f64 / (all.duration_ns * u64::from(ranks)) as f64;
        assert!((measured - efficiency).abs() < 0.02, "{measured} for {ranks} ranks");
    }
}
