//! Writes the trace of an imagined MPI stencil code, of any size, for the viewer's benchmark.
//!
//! ```sh
//! cargo run --release -p weftline-store --example generate -- TRACE RANKS EVENTS
//! ```
//!
//! In each step a rank calls nested kernels of irregular lengths, sends to both its neighbours,
//! receives from them, and joins a reduction. Rank 11 is always slower, and one step in the middle
//! is held up by rank 7.

use std::error::Error;
use std::path::Path;

use rayon::prelude::*;
use weftline_model::*;
use weftline_store::{Result, Tag, TraceWriter, TrackWriter};

const KERNELS: [&str; 12] = [
    "flux", "limit", "advect", "diffuse", "pack", "update", "gradient", "source", "smooth",
    "restrict", "prolong", "residual",
];
/// The mean events of one rank's step.
const STEP_EVENTS: u64 = 90;
const WORK_NS: f64 = 400_000.0;
const SEND_NS: u64 = 900;

/// A number from 0 to 1 that depends only on these.
fn chance(parts: [u64; 3]) -> f64 {
    let mix = |state: u64, part: u64| {
        let state = (state ^ part).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    (parts.into_iter().fold(7, mix) >> 11) as f64 / (1u64 << 53) as f64
}

struct Program {
    ranks: u64,
    steps: u64,
}

/// One of the two messages that a rank receives in a step.
struct Message {
    from: u64,
    sent: Time,
    bytes: u64,
    asked: Time,
    received: Time,
}

impl Program {
    fn work(&self, step: u64, rank: u64) -> u64 {
        let slower = if rank == 11 { 1.25 } else { 1.0 };
        let stall = if (step, rank) == (self.steps / 2, 7) { 40.0 } else { 1.0 };
        let phase = 1.0 + 0.5 * (step as f64 / self.steps as f64 * 20.0).sin();
        (WORK_NS * (0.7 + 0.6 * chance([step, rank, 0])) * slower * stall * phase) as u64
    }

    /// In times from the step's start.
    fn messages(&self, step: u64, rank: u64) -> [Message; 2] {
        let mut asked = self.work(step, rank) + 2 * SEND_NS;
        [0, 1].map(|side| {
            let from = (rank + [self.ranks - 1, 1][side as usize]) % self.ranks;
            let sent = self.work(step, from) + side * SEND_NS;
            let bytes = (6.0 + 12.0 * chance([step, rank, 1 + side])).exp2() as u64;
            let received = asked.max(sent + 1500) + 300 + bytes / 8;
            Message { from, sent, bytes, asked: std::mem::replace(&mut asked, received), received }
        })
    }

    fn length(&self, step: u64) -> u64 {
        (0..self.ranks).map(|rank| self.messages(step, rank)[1].received).max().unwrap_or(0) + 4000
    }
}

/// Fills a stretch with a few calls, each of which may hold more.
fn call(
    out: &mut TrackWriter,
    kernels: &[Tag],
    (mut start, end): (Time, Time),
    seed: u64,
) -> Result<()> {
    let level = out.depth() - 2;
    let calls = 1 + (chance([seed, 0, 0]) * [8.0, 4.0, 3.0][level]) as u64;
    for nth in 1..=calls {
        let dice = |which| chance([seed, nth, which]);
        let room = (end - start) as f64 / (calls - nth + 1) as f64;
        let from = start + (room * 0.1 * dice(0)) as u64;
        start = from + (room * (0.9 - 0.85 * dice(1).powi(3))) as u64;
        out.enter(kernels[4 * level + (dice(2) * 4.0) as usize], from)?;
        if level < 2 {
            call(out, kernels, (from, start), seed.wrapping_mul(31).wrapping_add(nth))?;
        }
        out.leave(out.depth() - 1, start)?;
    }
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let [path, ranks, events] = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
        .map_err(|_| "usage: generate TRACE RANKS EVENTS")?;
    let ranks: u64 = ranks.parse()?;
    let program = Program { ranks, steps: events.parse::<u64>()?.div_ceil(ranks * STEP_EVENTS) };
    let mut starts = vec![0];
    for length in
        (0..program.steps).into_par_iter().map(|step| program.length(step)).collect::<Vec<_>>()
    {
        starts.push(starts[starts.len() - 1] + length);
    }
    let steps = || (0..).zip(starts.windows(2).map(|pair| (pair[0], pair[1])));
    let end = starts[starts.len() - 1];

    let mut writer =
        TraceWriter::create(std::path::absolute(&path)?.parent().unwrap_or(Path::new(".")))?;
    let tables = &mut writer.definitions;
    for rank in 0..ranks as u32 {
        let (host, name) = (HostId(rank / 16), format!("node{}", rank / 16));
        tables.hosts.extend((rank % 16 == 0).then(|| Host { name, ..Host::default() }));
        let (name, world) = ("stencil".into(), Some(0));
        tables.processes.push(Process {
            host,
            number: rank,
            world,
            name,
            complete: true,
            ..Process::default()
        });
        tables.tracks.push(Track { process: ProcessId(rank), end, ..Track::default() });
    }
    let group = tables.groups.intern((0..ranks as i32).collect());
    tables.communicators.push(Communicator {
        name: "MPI_COMM_WORLD".into(),
        group,
        ..Communicator::default()
    });
    let mut tag = |name: &str, category, waits| {
        tables.tag(Region { name: name.into(), category, waits, ..Region::default() }, None)
    };
    let [whole, compute] = ["step", "compute"].map(|name| tag(name, Category::User, false));
    let kernels = KERNELS.map(|name| tag(name, Category::User, false));
    let (send, receive) =
        (tag("MPI_Send", Category::Message, false), tag("MPI_Recv", Category::Message, true));
    let reduce = tag("MPI_Allreduce", Category::Collective, true);

    let tracks = (0..ranks).into_par_iter().map(|rank| {
        let mut out = writer.track(TrackId(rank as u32));
        for (step, (start, end)) in steps() {
            let (worked, [left, right]) = (program.work(step, rank), program.messages(step, rank));
            out.enter(whole, start)?;
            out.enter(compute, start)?;
            call(&mut out, &kernels, (start, start + worked), step * ranks + rank)?;
            out.leave(1, start + worked)?;
            let calls = [(send, worked + SEND_NS), (send, left.asked), (receive, left.received)];
            for (tag, until) in
                calls.into_iter().chain([(receive, right.received), (reduce, end - start)])
            {
                out.enter(tag, out.now())?;
                out.leave(1, start + until)?;
            }
            out.leave(0, end)?;
        }
        out.finish(end)
    });
    tracks.collect::<Result<Vec<_>>>()?.into_iter().for_each(|written| writer.add_track(written));

    let communicator = Some(CommunicatorId(0));
    for (step, (start, left)) in steps() {
        let mut members = Vec::new();
        for rank in 0..ranks {
            let at = |rank, time| Point { track: TrackId(rank as u32), time: start + time };
            let messages = program.messages(step, rank);
            let Point { track, time: arrived } = at(rank, messages[1].received);
            members.push(Arrival { track, arrived, left, sent: 8, received: 8 });
            for (tag, Message { from, sent, bytes, asked, received }) in (0..).zip(messages) {
                let (from, to, posted) =
                    (Some(at(from, sent)), Some(at(rank, received)), Some(start + asked));
                writer.add_link(&Link {
                    from,
                    to,
                    posted,
                    bytes,
                    tag: Some(tag),
                    communicator,
                    ..Link::default()
                })?;
            }
        }
        writer.add_sync(&Sync {
            region: reduce.region,
            communicator,
            members,
            ..Sync::default()
        })?;
    }
    writer.finish(Run { complete: true, ..Run::default() })?.persist(path)?;
    Ok(())
}
