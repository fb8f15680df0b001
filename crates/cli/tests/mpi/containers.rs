//! Ranks that each run in a container, which is a set of namespaces.

use std::fs;

use crate::installation::Mpi;
use crate::job::{Job, RECORD, assert_matched};
use crate::support::{WEFTLINE, list, skip, succeed};

/// What each kind of container does once it has its own processes and mounts, and how many hosts two
/// of them are.
const KINDS: [(&str, usize); 3] = [
    ("", 1),
    // The first command has the spool set aside, as a container's runtime does.
    ("env -i true; mount -t tmpfs none /dev/shm", 1),
    ("hostname box$PMI_RANK; mount -t tmpfs none /dev/shm", 2),
];

fn in_containers() -> Option<Job> {
    // Over TCP, MPICH 4.0 often hangs in MPI_Finalize, recorded or not.
    let job = Job::new(Mpi::mpich_5()?);
    let script =
        "export MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo
                  exec unshare --pid --mount --uts --fork --mount-proc sh -ec \"$SETUP\"'
                  exec \"$@\"' sh \"$@\"";
    fs::write(job.sandbox.path("box"), script).unwrap();
    if !job.command(&["sh", "box", "true"]).output().unwrap().status.success() {
        skip("this machine does not allow namespaces");
        return None;
    }
    job.build("callbacks.c", &[]);
    Some(job)
}

#[test]
fn every_form_gives_one_trace() {
    let Some(job) = in_containers() else { return };
    let (contain, app) = (&["sh", "box"][..], &["./app"][..]);
    for (setup, hosts) in KINDS {
        for (outside, rank) in [
            (&RECORD[..], [contain, app].concat()),
            (&[], [&RECORD, contain, app].concat()),
            (&[], [contain, &RECORD, app].concat()),
        ] {
            succeed(job.launch(outside, 2, &rank).env("SETUP", setup));
            let trace = job.trace();
            job.assert_as_stated(&trace);
            let names = trace.all("process").into_iter().map(|it| it["host"].to_string());
            assert_eq!(names.collect::<std::collections::BTreeSet<_>>().len(), hosts);
            assert!(hosts > 1 || list(&trace.summary["clocks"]).len() <= 1);
            let files = ["app", "box", "expected.0.0", "expected.1.0", "t.weft"];
            assert_eq!(job.sandbox.files(), files, "{setup}: {rank:?}");
            fs::remove_file(job.sandbox.path("t.weft")).unwrap();
        }
    }
}

#[test]
fn containers_that_the_launcher_kills_leave_a_spool_to_recover() {
    let Some(job) = in_containers() else { return };
    job.build("endings.c", &[]);
    let rank = [&["sh", "box"][..], &RECORD, &["./app", "abort"]].concat();
    assert_eq!(job.launch(&[], 2, &rank).output().unwrap().status.code(), Some(7));
    succeed(&mut job.command(&[WEFTLINE, "recover", "-o", "t.weft"]));
    let trace = job.trace();
    assert_eq!((trace.calls("MPI_Recv"), &trace.summary["complete"]), (10, &false.into()));
}

#[test]
fn two_launches_at_once_stay_apart() {
    let Some(job) = in_containers() else { return };
    // Each launch's first rank is there before either's second.
    let script =
        "touch $0.$PMI_RANK; until [ $PMI_RANK = 0 ] || [ -e a.0 -a -e b.0 ]; do sleep 0.05; done
                  exec sh box \"$1\" run -o t.weft ./$0";
    let launches = ["a", "b"].map(|name| {
        fs::hard_link(job.sandbox.path("app"), job.sandbox.path(name)).unwrap();
        job.launch(&[], 2, &["sh", "-c", script, name, WEFTLINE]).spawn().unwrap()
    });
    assert_eq!(launches.map(|mut launch| launch.wait().unwrap().success()), [true; 2]);
    for name in ["t.weft", "t-2.weft"] {
        let trace = job.sandbox.open(name);
        assert_matched(&trace, 0);
        let processes = trace.all("process");
        assert_eq!((processes.len(), &processes[0]["name"]), (2, &processes[1]["name"]));
    }
}
