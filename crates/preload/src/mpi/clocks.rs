//! Compares the hosts' clocks, when MPI starts and when it ends.
//!
//! This is the only time that the adapter communicates. It does so on a communicator of its own, and
//! only if every rank is known to take part. One rank a host asks its parent in a binomial tree.

use std::env;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use weftline_mpi::{Client, Communicator};
use weftline_recorder as recorder;
use weftline_spool::launch::{Launch, host_name};
use weftline_spool::record::Sounding;
use weftline_spool::rendezvous::{self, Rendezvous};

use super::library::Library;

/// The fewest and the most round trips, and how long those beyond the fewest may take.
const TRIPS: (usize, usize) = (8, 200);
const TIME: Duration = Duration::from_millis(50);
/// How many of the quickest are recorded.
const KEPT: usize = 3;
/// Linux's host names are shorter.
const NAME_BYTES: usize = 65;

/// All ranks, and the hosts' first ones if this is one.
static RANKS: Mutex<Option<(Communicator, Option<Communicator>)>> = Mutex::new(None);

/// Call it before `MPI_Init`.
pub fn sign() -> Option<Rendezvous> {
    recorder::unseen(|| {
        // A host has fewer ranks than this.
        recorder::may_grow_file_to(1 << 16).then_some(())?;
        // Two launches with one key could take each other's verdict.
        let launch = Launch::of_several().filter(|launch| launch.is_unique)?;
        Rendezvous::sign(Path::new(&env::var_os(rendezvous::VARIABLE)?), &launch).ok()
    })
}

/// Call it after `MPI_Init`.
pub fn begin(mpi: &Library, rendezvous: Option<Rendezvous>, world_size: u32) {
    recorder::unseen(|| {
        let is_vouched = env::var_os(rendezvous::VOUCHED).is_some();
        (is_vouched || rendezvous.as_ref()?.is_complete(world_size)).then_some(())?;
        let (client, leads) =
            (Client::of(mpi.provider.scope)?, rendezvous.is_some_and(|it| it.is_first));
        let (all, peers) = (Communicator::new(client)?, Communicator::among(client, leads.into())?);
        let leaders = if leads {
            compare(&peers);
            Some(peers)
        } else {
            peers.free();
            None
        };
        *RANKS.lock().ok()? = Some((all, leaders));
        // It is the first such callback, and so runs after the program's, which may communicate.
        client.before_finalize(end);
        Some(())
    });
}

fn end() {
    let Some((all, leaders)) = RANKS.lock().ok().and_then(|mut ranks| ranks.take()) else { return };
    recorder::unseen(|| {
        if let Some(leaders) = leaders {
            recorder::contained(|| compare(&leaders));
            leaders.free();
        }
        all.part();
    });
}

fn compare(leaders: &Communicator) -> Option<()> {
    let Communicator { rank, size, .. } = *leaders;
    if rank > 0 {
        ask(leaders, rank - (1 << rank.ilog2()))?;
    }
    let steps =
        std::iter::successors(Some((rank + 1).next_power_of_two()), |step| step.checked_mul(2));
    steps
        .map_while(|step| rank.checked_add(step).filter(|&child| child < size))
        .try_for_each(|child| answer(leaders, child))
}

fn ask(leaders: &Communicator, parent: u32) -> Option<()> {
    let mut name = [0; NAME_BYTES];
    leaders.receive(parent, &mut name)?;
    let host = name.split(|&byte| byte == 0).next()?;
    let (mut trips, began) = (Vec::with_capacity(TRIPS.1), Instant::now());
    for trip in 1.. {
        let is_last = trip == TRIPS.1 || (trip >= TRIPS.0 && began.elapsed() > TIME);
        // Question and answer are equally long, and so take equally long.
        let (mut word, sent) = (u64::from(is_last).to_le_bytes(), recorder::now());
        leaders.send(parent, &word)?;
        leaders.receive(parent, &mut word)?;
        trips.push(Sounding {
            sent,
            received: recorder::now(),
            answered: u64::from_le_bytes(word),
            host,
        });
        if is_last {
            break;
        }
    }
    trips.sort_by_key(|trip| trip.received.wrapping_sub(trip.sent));
    recorder::contained(|| trips.iter().take(KEPT).for_each(recorder::define));
    Some(())
}

fn answer(leaders: &Communicator, child: u32) -> Option<()> {
    let mut name = host_name().into_bytes();
    name.resize(NAME_BYTES, 0);
    leaders.send(child, &name)?;
    let mut is_last = [0; 8];
    while is_last == [0; 8] {
        leaders.receive(child, &mut is_last)?;
        leaders.send(child, &recorder::now().to_le_bytes())?;
    }
    Some(())
}
