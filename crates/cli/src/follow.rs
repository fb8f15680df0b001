//! Builds a trace again and again from the spool of a run that is still going.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use weftline_query::Feed;
use weftline_store::Trace;

use crate::spools;
use crate::terminal::say;

const LEAST_PAUSE: Duration = Duration::from_secs(2);
/// The pause is this many times as long as building took, to leave the cores to the run.
const REST: u32 = 4;
/// A drainer writes every second, and a network file system shows that later.
const SILENCE: Duration = Duration::from_secs(90);

/// The run so far.
pub fn snapshot(folder: &Path) -> Result<Trace> {
    let cannot = || format!("cannot read the spool {}", folder.display());
    let mut spool = spools::open(&[folder]).with_context(cannot)?;
    ensure!(!spool.hosts.is_empty(), "{}", cannot());
    let is_open = spool.hosts.iter().flat_map(|host| &host.logs).any(|log| !log.has_ended);
    spool.is_running = is_running(folder) && is_open;
    let file = weftline_merge::merge(&spool, &env::temp_dir(), &|_| ())
        .context("cannot build the trace; set TMPDIR to a folder with room")?;
    Ok(Trace::open(file.path())?)
}

fn is_running(folder: &Path) -> bool {
    let age = |log: &Path| {
        log.metadata().and_then(|it| it.modified()).map(|it| it.elapsed().unwrap_or_default())
    };
    spools::logs(folder).iter().any(|log| age(log).is_ok_and(|age| age < SILENCE))
}

/// Returns when the run has ended.
pub fn follow(folder: &Path, feed: &Feed) {
    let mut pause = LEAST_PAUSE;
    while is_running(folder) {
        thread::sleep(pause);
        let began = Instant::now();
        let Ok(trace) = snapshot(folder) else { break };
        let is_complete = trace.run().complete;
        feed.offer(trace);
        if is_complete {
            break;
        }
        pause = LEAST_PAUSE.max(REST * began.elapsed());
    }
    feed.end();
    say!("the run has ended; the page keeps what was last seen of it");
}
