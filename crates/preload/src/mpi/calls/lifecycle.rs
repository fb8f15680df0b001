//! Starting and stopping MPI, and the recording.

use std::sync::Once;

use weftline_recorder::{self as recorder, contained};
use weftline_spool::launch::Launch;
use weftline_spool::record::World;

use crate::mpi::arguments::{COMM, Handles, Object, Skip};
use crate::mpi::call::Call;
use crate::mpi::clocks;
use crate::mpi::ledger::contexts::{self, Context};
use crate::mpi::ledger::gaps;
use crate::mpi::library::{Members, SUCCESS, WorldModel};

pub fn init(call: &mut Call) -> i32 {
    let rendezvous = contained(clocks::sign).flatten();
    let code = recorder::setting_up(|| call.forward());
    contained(|| {
        let members = (code == SUCCESS).then(|| call.mpi.world(WorldModel::Init));
        let Some(Some(members)) = members else { return };
        // The other ranks wait for this one here, whatever has become of its recording.
        contained(|| join_world(WorldModel::Init, &members));
        clocks::begin(call.mpi, rendezvous, members.local.count() as u32);
        call.end = recorder::now();
        let world = Context::new((), b"MPI_COMM_WORLD", members.into());
        contexts::insert(Object::<COMM>(call.mpi.abi.comm_world), world);
    });
    code
}

pub fn session_init(call: &mut Call, _: Skip<2>, session: Handles) -> i32 {
    call.forward_then(|call| {
        let model = WorldModel::Session(session.get(0));
        call.mpi.world(model).inspect(|members| join_world(model, members));
    })
}

/// Notes that MPI has started and, the first time, says which rank this process is.
fn join_world(model: WorldModel, members: &Members) {
    static JOINED: Once = Once::new();
    contexts::start(model);
    JOINED.call_once(|| {
        let launch = Launch::detect().map(|launch| launch.key).unwrap_or_default();
        let (rank, size) = (members.rank as u32, members.local.count() as u32);
        recorder::define(&World { rank, size, launch: launch.as_bytes() });
    });
}

pub fn finalize(call: &mut Call) -> i32 {
    stop(call, WorldModel::Init)
}

pub fn session_finalize(call: &mut Call, session: Handles) -> i32 {
    stop(call, WorldModel::Session(session.get(0)))
}

fn stop(call: &mut Call, model: WorldModel) -> i32 {
    // The library may never return, and if it does, the program's callbacks may have communicated.
    contained(gaps::flush);
    let code = recorder::setting_up(|| call.forward());
    contained(gaps::flush);
    if code == SUCCESS {
        contexts::stop(model);
    }
    code
}

pub fn abort(call: &mut Call) -> i32 {
    contained(|| {
        gaps::try_flush();
        recorder::mark_aborted();
    });
    call.forward()
}

/// MPI suggests that 0 stops profiling and 1 resumes it. Other levels are other tools' business.
pub fn pcontrol(call: &mut Call, level: i32) -> i32 {
    let code = call.forward();
    if let 0 | 1 = level {
        recorder::set_recording(level == 1);
        contained(gaps::flush);
    }
    code
}
