//! Every call has its own site, whatever is loaded, and however its name is spelt.

use std::collections::BTreeSet;

use crate::job::{Job, source};
use crate::support::{Recorded, frames, line_of, number, succeed};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi]: a_library_may_load_where_a_closed_one_was);

/// The line of each call of a function, in order.
fn lines(trace: &Recorded, name: &str) -> Vec<u64> {
    let mut spans = trace.named("span", name);
    spans.sort_by_key(|span| number(&span["start_ns"]));
    spans.iter().map(|span| number(&span["site"]["line"])).collect()
}

fn a_library_may_load_where_a_closed_one_was(job: &Job) {
    for (define, file) in [("-DFIRST", "kept.so"), ("-DFIRST", "1.so"), ("-DSECOND", "2.so")] {
        job.build("plugins.c", &[define, "-shared", "-fPIC", "-o", file]);
    }
    succeed(job.sandbox.command("cc").args(["-o", "app", &source("plugins.c")]));
    let (trace, printed) =
        job.record(1, &["./app", "./kept.so", "./1.so", "./2.so", "./1.so", "./2.so"]);
    assert_eq!(printed.lines().collect::<BTreeSet<_>>().len(), 1, "they must share an address");
    let [first, second] = ["first plugin", "second plugin"].map(|it| line_of("mpi/plugins.c", it));
    assert_eq!(lines(&trace, "MPI_Barrier"), [first, second, first, second]);
    for span in trace.named("span", "MPI_Barrier") {
        assert_eq!(frames(span, "line")[0], &span["site"]["line"]);
    }
    assert_eq!((trace.calls("MPI_Init"), trace.calls("MPI_Finalize")), (1, 1));
}

mod many {
    use super::*;

    under_each_mpi!([open_mpi]: sites_beyond_the_table_are_named);

    fn sites_beyond_the_table_are_named(job: &Job) {
        job.build("many_sites.c", &[]);
        let (trace, _) = job.record(1, &["./app"]);
        let [early, late] = ["early sites", "late sites"].map(|it| line_of("mpi/many_sites.c", it));
        let round = [vec![early; 4 * 4096], vec![late; 4096]].concat();
        assert!(lines(&trace, "MPI_Waitall") == round.repeat(2));
    }
}

mod fortran {
    use super::*;

    // MPICH 5 has only the names with one underscore.
    under_each_mpi!([mpich, open_mpi, open_mpi_5]: every_mangling_has_the_programs_sites);

    fn every_mangling_has_the_programs_sites(job: &Job) {
        for mangling in ["-fno-underscoring", "-fsecond-underscore"] {
            job.build("mangled.F90", &[mangling, "-Wno-unused-parameter"]);
            let (trace, _) = job.record(1, &["./app"]);
            let expected =
                ["by the flags", "in upper case"].map(|it| line_of("mpi/mangled.F90", it));
            assert_eq!(lines(&trace, "MPI_Barrier"), expected, "{mangling}");
        }
    }
}
