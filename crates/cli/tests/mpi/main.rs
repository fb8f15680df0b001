//! Records real MPI programs under every MPI library that is installed.

mod containers;
mod endings;
mod facts;
mod guest;
mod hangs;
mod hosts;
mod installation;
mod job;
mod languages;
mod launches;
mod long_runs;
mod matching;
mod panics;
mod paths;
mod policies;
mod sites;
mod skew;
mod slurm;
#[path = "../support/mod.rs"]
mod support;
mod teams;

/// Makes a test of each of these functions of a [`Job`](job::Job), for each MPI.
macro_rules! under_each_mpi {
    ($($test:ident),* $(,)?) => {
        $crate::under_each_mpi!([mpich, open_mpi, mpich_5, open_mpi_5, standard_abi]: $($test),*);
    };
    ([$mpi:ident $(, $others:ident)*]: $($test:ident),* $(,)?) => {
        mod $mpi {$(
            #[test]
            fn $test() {
                if let Some(mpi) = $crate::installation::Mpi::$mpi() {
                    super::$test(&$crate::job::Job::new(mpi));
                }
            }
        )*}
        $crate::under_each_mpi!([$($others),*]: $($test),*);
    };
    ([]: $($test:ident),*) => {};
}
pub(crate) use under_each_mpi;
