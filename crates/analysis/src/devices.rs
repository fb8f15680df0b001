//! How busy each GPU was.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{Role, Time, TrackKind, Value};
use weftline_store::{Moment, Result, Trace};

use crate::Selection;

/// One device of one process.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DeviceRow {
    /// Its process's rank or number.
    pub process: u32,
    /// Such as `GPU 0`.
    pub name: String,
    /// The time in which any of its streams worked.
    pub busy_ns: u64,
    /// The rest of the run.
    pub idle_ns: u64,
    /// How many kernels it ran.
    pub kernels: u64,
    /// The bytes that it copied or set. `None` if the trace does not give the size of each copy.
    pub copied_bytes: Option<u64>,
}

impl DeviceRow {
    /// It reads every span of the chosen streams.
    pub(crate) fn all(trace: &Trace, selection: &Selection) -> Result<Vec<Self>> {
        let (tracks, mut devices) = (trace.tracks()?, BTreeMap::<_, Vec<_>>::new());
        for id in selection.tracks().filter(|id| tracks[id.index()].kind == TrackKind::Stream) {
            let track = &tracks[id.index()];
            devices.entry((track.process, &track.device)).or_default().push(id);
        }
        let (regions, labels, keys) = (trace.regions()?, trace.labels()?, trace.keys()?);
        let mut rows = Vec::new();
        for ((process, name), streams) in devices {
            let (mut kernels, mut bytes, mut busy) = (0, None, Vec::<(Time, Time)>::new());
            let mut lacks_sizes = false;
            for stream in streams {
                trace.replay_track(stream, selection.interval.clone(), |moment| {
                    let Moment::Enter(span, _) = moment else { return Ok(()) };
                    let region = &regions[labels[span.label.index()].region.index()];
                    if region.role == Role::Copy {
                        let size = span.arguments.iter().find(|it| keys[it.key.index()] == "bytes");
                        match size.map(|it| &it.value) {
                            Some(&Value::Int(size @ 0..)) => bytes = add(bytes, size as u64),
                            Some(&Value::Uint(size)) => bytes = add(bytes, size),
                            _ => lacks_sizes = true,
                        }
                    }
                    // NCCL's kernels wait, but keep the device busy.
                    let is_nccl = matches!(region.role, Role::AllToAll | Role::Send);
                    kernels +=
                        u64::from(is_nccl || (region.role == Role::Compute && !region.waits));
                    busy.extend((is_nccl || !region.waits).then_some((span.start, span.end)));
                    Ok(())
                })?;
            }
            busy.sort_unstable();
            let mut until = 0;
            let new = |(start, end): (Time, Time)| {
                let since = start.max(until);
                until = until.max(end);
                end.saturating_sub(since)
            };
            let busy_ns = busy.into_iter().map(new).sum();
            rows.push(Self {
                process: trace.processes()?[process.index()].number,
                name: name.clone(),
                busy_ns,
                idle_ns: selection.overlap(0, trace.run().duration).saturating_sub(busy_ns),
                kernels,
                copied_bytes: bytes.filter(|_| !lacks_sizes),
            });
        }
        Ok(rows)
    }
}

fn add(sum: Option<u64>, size: u64) -> Option<u64> {
    Some(sum.unwrap_or(0).saturating_add(size))
}
