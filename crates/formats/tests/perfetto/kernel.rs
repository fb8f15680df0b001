//! What ftrace recorded.

use crate::{origin, read, rows, support, values};

/// A thread moves from CPU 0 to CPU 1, whose bundle comes first.
pub const KERNEL: &str = r#"
    ftrace_events { cpu: 1
        event { @160 pid: 11 print { buf: "E\n" } }
        event { @170 pid: 11 print { buf: "F|10|load|4\n" } }
        event { @171 pid: 11 print { buf: "H|10|queue|9\n" } }
        event { @175 pid: 11 print { buf: "hello\n" } }
        compact_sched { intern_table: ["swapper/1", "draw"] switch_timestamp: [150, 30]
            switch_next_pid: [11, 0] switch_next_comm_index: [1, 0] waking_pid: [3, 4] } }
    ftrace_events { cpu: 0
        event { @100 sched_switch { next_pid: 11 next_comm: "draw" } }
        event { @110 pid: 11 print { buf: "B|10|draw|fast\n" } }
        event { @111 pid: 11 print { buf: "C|10|frames|60|group\n" } }
        event { @112 pid: 11 print { buf: "S|10|load|4\n" } }
        event { @113 pid: 11 print { buf: "G|10|queue|job|9\n" } }
        event { @114 pid: 11 print { buf: "I|10|vsync\n" } }
        event { @120 cpu_frequency { cpu_id: 1 state: 300000 } }
        event { @121 cpu_idle { cpu_id: 1 state: 4294967295 } }
        event { @130 sched_wakeup { pid: 12 } }
        event { @140 pid: 11 sched_switch { next_pid: 12 next_comm: "other" } } }
    process_tree { processes { pid: 10 cmdline: "game" } threads { tid: 11 tgid: 10 name: "render" } }
"#;

#[test]
fn markers_are_the_program_s_slices_and_switches_are_what_each_cpu_ran() {
    let Some((trace, contents)) = read(KERNEL) else { return };
    let spans = [
        ("CPU 0", "draw (on a CPU)", 0, 40),
        ("CPU 0", "other (on a CPU)", 40, 80),
        ("CPU 1", "draw (on a CPU)", 50, 80),
        ("async 1", "load", 12, 70),
        ("async 2", "job", 13, 71),
        ("render", "draw|fast", 10, 60),
    ];
    assert_eq!(rows(&contents.spans), spans);
    assert_eq!(rows(&contents.instants), [("render", "vsync", 14, 14)]);
    let readings =
        [("CPU 1 frequency", 20, 3e5), ("CPU 1 idle state", 21, -1.0), ("frames", 11, 60.0)];
    assert_eq!(values(&contents), readings);
    let summary = support::summary(&trace);
    let names: Vec<_> = summary.per_process.iter().map(|row| &*row.name).collect();
    assert_eq!((names, summary.capacity.available_ns), (vec!["system", "game"], 80));
    let skipped = [("print that is no marker", 1), ("sched_wakeup", 1), ("sched_waking", 2)];
    let skipped = skipped.map(|(kind, count)| (format!("ftrace {kind}"), count));
    assert_eq!(origin(&trace).skipped, skipped.into());
}
