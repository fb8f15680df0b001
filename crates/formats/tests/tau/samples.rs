//! Profiles that TAU wrote. Figures are those of its `pprof`, or of Hatchet's tests.

use weftline_analysis::{Filter, Summary};
use weftline_model::Category;

use crate::regions;
use crate::support::{fuzz, open, region, shared, summary};

#[test]
fn call_paths_add_nothing_to_cpis_timers() {
    let Some(path) = shared("tau/cpi-mpi") else { return };
    let trace = open(&path).unwrap();
    for (rank, times) in [(0, [449, 4458, 218]), (1, [419, 4894, 333])] {
        let filter = Filter { processes: Some(vec![rank..=rank]), ..Filter::default() };
        let file = open(&path.join(format!("profile.{rank}.0.0"))).unwrap();
        for part in [Summary::of(&trace, &filter).unwrap(), summary(&file)] {
            let names = [".TAU application", "MPI_Finalize", "MPI_Bcast"];
            assert_eq!(names.map(|name| region(&part, name).exclusive_ns / 1000), times);
            assert!(part.complete && part.per_process[0].process == rank);
        }
    }
    let all = summary(&trace);
    assert!(all.complete && all.profile && all.warnings.is_empty());
    assert_eq!((all.processes, all.threads, all.regions.len(), all.tree.len()), (4, 4, 12, 12));
    assert!(all.regions.iter().all(|row| row.calls.unwrap() == 4));
    let application = region(&all, ".TAU application").inclusive_ns;
    assert_eq!(((application + 2000) / 4000, all.tree[0].total_ns), (53_512, application));
    assert_eq!(region(&all, "MPI_Bcast").category, Category::Collective);
    let reduce = all.counters.iter().find(|it| it.name == "Message size for reduce").unwrap();
    assert_eq!((reduce.samples, reduce.total, reduce.stddev), (4, Some(32.0), 0.0));

    let (run, process) = (trace.run(), &trace.processes().unwrap()[1]);
    assert_eq!(
        (&run.command[..], run.started_unix_ns),
        (&["./cpi-mpi".into()][..], 1_614_611_761_044_783_000)
    );
    assert_eq!((&*process.name, process.pid), ("cpi-mpi", 17213));
    assert_eq!(trace.hosts().unwrap()[process.host.index()].name, "nid01045");
}

#[test]
fn parameters_add_nothing_either() {
    let Some(path) = shared("tau/wrap") else { return };
    let trace = open(&path).unwrap();
    let expected = [
        ("MPI_Finalize", 2, 4_786_000, 4_786_000),
        ("MPI_Init", 2, 2_093_624_000, 2_093_624_000),
        ("int __wrap_dgemm(int) C", 6, 122_000, 122_000),
        ("int foo(int) C", 2, 36_000, 36_000),
        ("int main(int, char **) C", 2, 132_000, 2_098_700_000),
    ];
    assert_eq!(regions(&summary(&trace)), expected);
    // Rank 1's file leaves out what it has in common with rank 0's.
    assert_eq!(
        Vec::from_iter(trace.hosts().unwrap().iter().map(|it| &it.name)),
        ["mist.cs.uoregon.edu"]
    );
}

#[test]
fn threads_share_a_process() {
    let Some(path) = shared("tau/two-threads") else { return };
    let all = summary(&open(&path).unwrap());
    assert_eq!((all.processes, all.threads, all.duration_ns), (1, 2, 2_586_970_000));
    let compute = region(&all, "compute OpenMP region");
    assert_eq!(
        (compute.calls.unwrap(), compute.exclusive_ns, compute.longest_ns),
        (2, 2_200_741_000, None)
    );
    fuzz::path(&path, 50);
}
