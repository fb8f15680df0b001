use std::collections::BTreeMap;

use proptest::prelude::*;
use weftline_analysis::{Occupancy, TaskTimes, call_paths};
use weftline_model::*;
use weftline_store::{Grid, Interval};

use crate::case::{BUSY, CASES, NAMES, ranges};

fn overlap(interval: &Interval, start: Time, end: Time) -> u64 {
    end.min(*interval.end()).saturating_sub(start.max(*interval.start()))
}

fn tracks() -> Vec<TrackId> {
    (0..BUSY).map(TrackId).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn flame_graphs((case, interval) in ranges(), hidden in 0..2 * NAMES.len()) {
        let (case, wanted) = (&CASES[case], Vec::from_iter((0..NAMES.len()).map(|it| it != hidden)));
        let names = |path: &[RegionId]| {
            let shown = path.iter().filter(|it| wanted[it.index()]).map(|it| NAMES[it.index()]);
            path.last().filter(|it| wanted[it.index()]).map(|_| Vec::from_iter(shown))
        };
        let mut expected = BTreeMap::<_, [u64; 2]>::new();
        for (path, _) in case.calls.iter().filter(|(_, time)| interval.contains(time)) {
            expected.entry(names(path)).or_default()[0] += 1;
        }
        for (_, start, end, path) in &case.slices {
            expected.entry(names(path)).or_default()[1] += overlap(&interval, *start, *end);
        }
        expected.retain(|path, totals| path.is_some() && *totals != [0; 2]);

        let (mut found, mut paths) = (BTreeMap::new(), vec![Vec::new()]);
        for node in &call_paths(&case.trace, &tracks(), &interval, &wanted).unwrap().nodes[1..] {
            paths.push([&paths[node.parent as usize][..], &[NAMES[node.region.index()]]].concat());
            if node.calls + node.own > 0 {
                prop_assert_eq!(found.insert(paths.last().cloned(), [node.calls, node.own]), None);
            }
        }
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn mountains((case, interval) in ranges(), columns in 1..300usize) {
        let (case, grid) = (&CASES[case], Grid::over(&interval, columns));
        let found = Occupancy::of(&case.trace, &tracks(), grid, u64::MAX).unwrap();
        let mut rows: Vec<_> = (0..NAMES.len()).map(|_| vec![0.0; grid.columns]).collect();
        found.regions.into_iter().for_each(|(region, row)| rows[region.index()] = row);
        rows.extend([found.running, found.idle]);
        // Time may move by the blur, so the sum up to any edge lies between those around that edge.
        for edge in [grid.columns / 3, grid.columns] {
            let (mut least, mut most) = ([0; NAMES.len() + 2], [0; NAMES.len() + 2]);
            let inner = grid.start + found.blur..=grid.edge(edge).saturating_sub(found.blur);
            let outer = grid.start.saturating_sub(found.blur)..=grid.edge(edge) + found.blur;
            for (track, start, end, path) in &case.slices {
                let row = path.last().map_or(NAMES.len() + usize::from(track.0 == 1), |it| it.index());
                least[row] += overlap(&inner, *start, *end);
                most[row] += overlap(&outer, *start, *end);
            }
            for (place, row) in rows.iter().enumerate() {
                let sum = row[..edge].iter().map(|&it| f64::from(it) * grid.width as f64).sum::<f64>();
                prop_assert!(least[place] as f64 * 0.999 - 99.0 <= sum && sum <= most[place] as f64 * 1.001 + 99.0);
            }
        }
        prop_assert!(found.blur <= grid.width && found.sampled == BUSY as usize);
    }

    #[test]
    fn counters((case, interval) in ranges(), columns in 1..300usize) {
        let (case, grid) = (&CASES[case], Grid::over(&interval, columns));
        let found = case.trace.counter_columns(CounterId(0), grid).unwrap();
        prop_assert_eq!(found.before, case.values.iter().rfind(|it| it.0 < grid.start).map(|it| it.1));
        let mut values = case.values.iter().filter(|it| (grid.start..=grid.end()).contains(&it.0));
        for (place, column) in found.columns.iter().enumerate().filter(|it| it.1.count > 0) {
            let own: Vec<_> = values.by_ref().take(column.count as usize).collect();
            prop_assert!(own.iter().all(|it| [place, place.max(1) - 1].contains(&grid.column(it.0))));
            let ends = [f64::min, f64::max, |_, last| last].map(|pick| own.iter().map(|it| it.1).reduce(pick));
            prop_assert_eq!([column.min, column.max, column.last].map(Some), ends);
        }
        prop_assert_eq!(values.next(), None);
    }

    #[test]
    fn tasks((case, interval) in ranges(), columns in 1..100usize, rows in 1..50usize) {
        let (case, grid) = (&CASES[case], Grid::over(&interval, columns));
        let times = TaskTimes::of(&case.trace).unwrap();
        for (column, found) in times.eligible(grid).into_iter().enumerate() {
            let (during, runs) = (grid.edge(column)..=grid.edge(column + 1), case.tasks.iter().flat_map(|it| &it.runs));
            let queued: u64 = runs.map(|run| overlap(&during, run.eligible, run.start)).sum();
            prop_assert_eq!(found, (queued as f64 / grid.width as f64) as f32);
        }

        let scatter = times.scatter(grid, rows, &NAMES.map(|name| name != "b"));
        let length = |task: &Task| task.runs.iter().map(|run| run.end - run.start).sum::<u64>();
        let mut expected = BTreeMap::<_, (u64, u64)>::new();
        for task in case.tasks.iter().filter(|task| NAMES[task.label.index()] != "b") {
            let Some(run) = task.runs.first().filter(|it| (grid.start..=grid.end()).contains(&it.start)) else { continue };
            let row = scatter.edges.partition_point(|edge| *edge <= length(task).max(1)) - 1;
            let (count, longest) = expected.entry((NAMES[task.label.index()], grid.column(run.start), row)).or_default();
            (*count, *longest) = (*count + 1, length(task).max(*longest));
        }
        let found = scatter.dots.iter().map(|dot| {
            ((NAMES[dot.region.index()], dot.column, dot.row), (dot.count, length(&case.tasks[dot.longest.0 as usize - 1])))
        });
        prop_assert_eq!(BTreeMap::from_iter(found), expected);
        prop_assert!(scatter.edges.len() <= rows + 1);
    }
}

#[test]
fn a_sample_of_tracks_is_scaled_up_and_owned_up_to() {
    let case = &CASES[0];
    let (grid, many) = (Grid::over(&(0..=case.end / 2), 100), vec![TrackId(0); 1000]);
    let [one, all] =
        [&many[..1], &many].map(|it| Occupancy::of(&case.trace, it, grid, 1 << 20).unwrap());
    assert!(one.sampled == 1 && all.sampled < 1000);
    let [one, all] = [one, all].map(|it| it.regions[0].1.iter().sum::<f32>());
    assert!((all / one / 1000.0 - 1.0).abs() < 0.02, "{all} {one}");
}
