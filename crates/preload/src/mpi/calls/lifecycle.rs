//! Starting and stopping MPI, and the recording.

use std::sync::Once;

use weftline_recorder as recorder;
use weftline_spool::launch::Launch;
use weftline_spool::record::World;

use crate::mpi::arguments::{COMM, Handles, Object, Skip};
use crate::mpi::call::Call;
use crate::mpi::clocks;
use crate::mpi::ledger::contexts::{self, Context};
use crate::mpi::ledger::{gaps, set_multithreaded};
use crate::mpi::library::{Library, Members, SUCCESS, WorldModel};

pub fn init(call: &mut Call) -> i32 {
    let roll = clocks::sign();
    let (mpi, code) = (call.mpi, recorder::setting_up(|| call.forward()));
    if code == SUCCESS {
        let has_sessions = contexts::start(WorldModel::Init);
        set_multithreaded(has_sessions || mpi.is_multithreaded());
        if let Some(members) = join_world(mpi, WorldModel::Init) {
            clocks::begin(mpi, roll, members.local.count() as u32);
            call.end = recorder::now();
            let world = Context::new((), b"MPI_COMM_WORLD", members.into());
            contexts::insert(Object::<COMM>(mpi.abi.comm_world), world);
        }
    }
    code
}

pub fn session_init(call: &mut Call, _: Skip<2>, session: Handles) -> i32 {
    // Each session has a thread level of its own.
    set_multithreaded(true);
    let code = call.forward();
    if code == SUCCESS {
        let model = WorldModel::Session(session.get(0));
        contexts::start(model);
        join_world(call.mpi, model);
    }
    code
}

/// Says which rank this process is, the first time that MPI starts.
fn join_world(mpi: &Library, model: WorldModel) -> Option<Members> {
    static JOINED: Once = Once::new();
    let members = mpi.world(model)?;
    JOINED.call_once(|| {
        let launch = Launch::detect().map(|launch| launch.key).unwrap_or_default();
        let (rank, size) = (members.rank as u32, members.local.count() as u32);
        recorder::define(&World { rank, size, launch: launch.as_bytes() });
    });
    Some(members)
}

pub fn finalize(call: &mut Call) -> i32 {
    stop(call, WorldModel::Init)
}

pub fn session_finalize(call: &mut Call, session: Handles) -> i32 {
    stop(call, WorldModel::Session(session.get(0)))
}

fn stop(call: &mut Call, model: WorldModel) -> i32 {
    // The library may never return, and if it does, the program's callbacks may have communicated.
    gaps::flush();
    let code = recorder::setting_up(|| call.forward());
    gaps::flush();
    if code == SUCCESS {
        contexts::stop(model);
    }
    code
}

pub fn abort(call: &mut Call) -> i32 {
    gaps::try_flush();
    recorder::mark_aborted();
    call.forward()
}

/// MPI suggests that 0 stops profiling and 1 resumes it. Other levels are other tools' business.
pub fn pcontrol(call: &mut Call, level: i32) -> i32 {
    let code = call.forward();
    if let 0 | 1 = level {
        recorder::set_recording(level == 1);
        gaps::flush();
    }
    code
}
