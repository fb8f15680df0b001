//! The cost of enter and leave, and the recorder's memory.

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const PAIRS: u64 = 10_000_000;

/// CPU nanoseconds a pair.
#[derive(Default)]
struct Pair {
    clock: f64,
    writer: f64,
    drainer: f64,
}

pub fn run(bench: &Bench) -> Result<()> {
    bench.build_recorded("spans")?;
    bench.build("cc", "otf2", "-lopen-trace-format2")?;
    let ours = |threads: u64| {
        let cost = bench.record(&format!("./spans {threads} {PAIRS}"))?;
        let ([clock, writer, _], pairs) = (cost.numbers()?, (threads * PAIRS) as f64);
        ensure!(bench.merge(0)?.1 >= 2.0 * pairs, "events are missing");
        Ok(Pair { clock, writer, drainer: cost.orphans_cpu_seconds * 1e9 / pairs })
    };
    let otf2 = || {
        let [writer] = bench.run(&format!("./otf2 archive {PAIRS} && rm -r archive"))?.numbers()?;
        Ok(Pair { writer, ..Pair::default() })
    };
    let rounds = bench.interleave([&|| ours(1), &|| ours(2), &otf2])?;
    let each = |of: fn(&[Pair; 3]) -> f64| rounds.iter().map(of);

    heading("enter + leave through the C API, 10^7 pairs a thread, none dropped, in CPU time");
    figure("two bare clock reads", each(|[one, ..]| one.clock), "ns", None);
    figure("Weftline", each(|[one, ..]| one.writer), "ns", None);
    figure("its drainer", each(|[one, ..]| one.drainer), "ns", None);
    figure("libotf2's writer", each(|[.., otf2]| otf2.writer), "ns", None);
    figure("Weftline / clock reads", each(|[one, ..]| one.writer / one.clock), "×", AtMost(1.5));
    figure(
        "the same with two threads",
        each(|[_, two, _]| two.writer / two.clock),
        "×",
        AtMost(1.5),
    );
    figure("a thread of two / one alone", each(|[one, two, _]| two.writer / one.writer), "×", None);
    figure("the same for bare clock reads", each(|[one, two, _]| two.clock / one.clock), "×", None);
    let with_drainer = each(|[one, _, otf2]| (one.writer + one.drainer) / otf2.writer);
    figure("Weftline with its drainer / libotf2", with_drainer, "×", AtMost(0.5));

    heading("recorder memory: peak resident size, less that of an unrecorded run");
    let [.., bare] = bench.run("./spans 1 20")?.numbers::<3>()?;
    let long = format!("./spans 1 {}", 10 * PAIRS);
    let stuck = format!(
        "sh -c 'pkill -STOP -P $PPID -x weftline; {long}; pkill -CONT -P $PPID -x weftline'"
    );
    for (name, command) in
        [("one thread, 2 × 10^8 events", &long), ("the same with the drainer stopped", &stuck)]
    {
        let [.., recorded] = bench.record(command)?.numbers::<3>()?;
        figure(name, [(recorded - bare) / 1024.0], "MiB", AtMost(16.0));
    }
    Ok(())
}
