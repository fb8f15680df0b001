//! Regions' roles and paradigms, to and from the model's roles.

use weftline_model::{Region, Role};

use super::codes::{paradigm, role};

/// What a region means, where its name does not say.
pub fn meaning(name: &str, role: u8, paradigm: u8) -> Region {
    let between_processes = matches!(paradigm, paradigm::MPI | paradigm::SHMEM);
    let ours = match role {
        role::PARALLEL => Role::Parallel,
        role::BARRIER if between_processes => Role::Barrier,
        role::BARRIER | role::IMPLICIT_BARRIER => Role::TeamBarrier,
        role::TASK_WAIT | role::THREAD_WAIT => Role::Join,
        // The block within each of these is the time for which the lock is held.
        role::CRITICAL | role::ORDERED => Role::LockWait,
        role::CRITICAL_SBLOCK | role::ORDERED_SBLOCK => Role::LockHeld,
        role::TASK_CREATE | role::THREAD_CREATE => Role::Runtime,
        role::COLL_ONE2ALL => Role::OneToAll,
        role::COLL_ALL2ONE => Role::AllToOne,
        role::COLL_ALL2ALL | role::COLL_OTHER => Role::Collective,
        role::FILE_IO | role::FILE_IO_METADATA => Role::Io,
        role::POINT2POINT => return Region { waits: false, ..Region::new(name, Role::Send) },
        role::RMA => Role::OneSided,
        role::DATA_TRANSFER => Role::Copy,
        role::ARTIFICIAL if name.ends_with(" IDLE") => Role::Sleep,
        role::ARTIFICIAL if paradigm == paradigm::MEASUREMENT_SYSTEM => Role::Tool,
        _ => Role::Compute,
    };
    Region::new(name, ours)
}

/// A region's role and paradigm.
pub fn role(region: &Region) -> (u8, u8) {
    let role = match region.role {
        Role::Send | Role::Receive | Role::Probe | Role::Poll | Role::Completion => {
            role::POINT2POINT
        }
        Role::Barrier => role::BARRIER,
        Role::OneToAll => role::COLL_ONE2ALL,
        Role::AllToOne => role::COLL_ALL2ONE,
        Role::AllToAll => role::COLL_ALL2ALL,
        Role::Collective => role::COLL_OTHER,
        Role::OneSided => role::RMA,
        Role::Io => role::FILE_IO,
        Role::TeamBarrier | Role::Join => role::TASK_WAIT,
        Role::Runtime | Role::Launch | Role::LockWait | Role::DeviceSync => role::WRAPPER,
        Role::Tool => return (role::ARTIFICIAL, paradigm::MEASUREMENT_SYSTEM),
        _ => role::FUNCTION,
    };
    let is_mpi = weftline_model::mpi::Call::named(&region.name).is_some();
    (role, if is_mpi { paradigm::MPI } else { paradigm::USER })
}
