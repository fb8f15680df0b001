//! The functions that the samples found the threads in.

use std::io::{self, Write};

use weftline_analysis::Summary;
use weftline_analysis::samples::{Coverage, HotFunctions};
use weftline_analysis::units::place;

use crate::terminal::{FEW_ROWS, cut_list, name, printable};
use crate::units::{counted, percent, share, time};

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let HotFunctions { functions: Some(functions), sampled: Some(sampled) } = &summary.hot else {
        let is_ours = summary.source.is_none() && summary.time.work_ns > 0 && !summary.profile;
        return match is_ours {
            true => writeln!(out, "\nHot functions: unknown, since the trace has no samples"),
            false => Ok(()),
        };
    };
    // A profiler's regions are made from its samples, so the profile says the same.
    if summary.source.is_some() && !summary.tells.waits {
        return Ok(());
    }
    let Coverage { samples, work_ns, idle_ns, coverage } = *sampled;
    if work_ns == 0 {
        return writeln!(out, "\nHot functions: unknown, since no thread was sampled at work");
    }
    let cover = coverage.map_or("an unknown part".into(), percent);
    let idle = match idle_ns {
        0 => String::new(),
        _ => format!("; {} more is idle in a runtime", time(idle_ns)),
    };
    let (work, samples) = (time(work_ns), counted(samples, "sample", "samples"));
    let title = format!(
        "Hot functions, from {samples}: {work}, covering {cover} of the threads' work{idle}"
    );
    let busy = &functions[..functions.partition_point(|it| it.self_ns > 0)];
    let rows = busy.iter().map(|it| {
        let [own, all] = [it.self_ns, it.inclusive_ns].map(|it| share(it, work_ns));
        let function = format!("{} {}", name(&it.name), printable(&place(&it.file, it.line)));
        vec![function, time(it.self_ns), own, all]
    });
    cut_list(out, &title, &["function", "self", "share", "inclusive"], rows, FEW_ROWS)
}
