//! The ways in which MPI programs are started.

use std::collections::BTreeSet;

use crate::job::{Job, RECORD, assert_matched};
use crate::support::{number, succeed, text, warns};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi, mpich_5, open_mpi_5, intel, mvapich]: recorder_in_each_rank, two_launches);

fn recorder_in_each_rank(job: &Job) {
    job.build("messages.c", &[]);
    succeed(&mut job.launch(&[], 2, &[&RECORD[..], &["./app"]].concat()));
    job.assert_as_stated(&job.trace());
    assert_eq!(job.sandbox.files(), ["app", "expected.0.0", "expected.1.0", "t.weft"]);
}

fn two_launches(job: &Job) {
    job.build("callbacks.c", &[]);
    let twice = [&RECORD[..], &["sh", "-c", r#""$@" && "$@""#, "sh"]].concat();
    succeed(&mut job.launch(&twice, 2, &["./app"]));
    let trace = job.trace();
    assert_matched(&trace, 0);
    // MVAPICH's transport makes threads, which have links too.
    let links: Vec<_> =
        trace.all("link").into_iter().filter(|it| it["kind"] == "message").collect();
    assert_eq!(links.len(), 2 * 2);
    assert!(links.iter().all(|link| link["from"]["world"] == link["to"]["world"]));
    let worlds: BTreeSet<_> = links.iter().map(|link| number(&link["from"]["world"])).collect();
    assert_eq!(worlds.len(), 2);
    assert_eq!(trace.named("sync", "MPI_Barrier").len(), 2);
}

mod outside_the_launcher {
    use super::*;

    // The other libraries have tests of every kind of call.
    under_each_mpi!([intel, mvapich]: messages_and_barriers_are_as_stated);

    fn messages_and_barriers_are_as_stated(job: &Job) {
        job.check("messages.c", &[], 2);
    }
}

mod pmi_port {
    use super::*;

    under_each_mpi!([mpich]: both_forms_give_one_trace);

    fn both_forms_give_one_trace(job: &Job) {
        job.build("messages.c", &[]);
        for (outside, inside) in [(&RECORD[..], &[][..]), (&[], &RECORD)] {
            let launcher = [&job.mpi.tool("mpiexec"), "-pmi-port", "-n", "2"];
            succeed(&mut job.command(&[outside, &launcher, inside, &["./app"]].concat()));
            job.assert_as_stated(&job.trace());
            assert_eq!(job.sandbox.files(), ["app", "expected.0.0", "expected.1.0", "t.weft"]);
            std::fs::remove_file(job.sandbox.path("t.weft")).unwrap();
        }
    }
}

mod spawning {
    use super::*;

    // Debian's MPICH cannot spawn, and Open MPI 5 needs a network to.
    under_each_mpi!([open_mpi, mpich_5]: a_spawned_world_stays_apart);

    fn a_spawned_world_stays_apart(job: &Job) {
        job.build("spawn.c", &[]);
        let (trace, _) = job.record(1, &["./app"]);
        let calls = trace.named("span", "MPI_Sendrecv");
        assert_eq!(calls.len(), 2);
        assert_ne!(calls[0]["world"], calls[1]["world"]);
        assert_matched(&trace, 4);
    }
}

mod static_linking {
    use super::*;

    // Only Debian's MPICH comes with an archive.
    under_each_mpi!([mpich]: a_static_mpi_gets_a_warning);

    fn a_static_mpi_gets_a_warning(job: &Job) {
        let needed =
            text(&succeed(&mut job.command(&["pkg-config", "--static", "--libs", "mpich"])).stdout);
        let mut flags = vec!["-l:libmpich.a", "-Wl,--as-needed"];
        flags.extend(needed.split_whitespace());
        job.build("callbacks.c", &flags);
        let output = succeed(&mut job.launch(&RECORD, 2, &["./app"]));
        assert!(text(&output.stderr).contains("statically linked"), "{}", text(&output.stderr));
        assert!(warns(&job.trace().summary, "statically linked"));
    }
}
