//! The tasks in the order of time, which the store does not keep them in. It takes 24 bytes a
//! task, and 16 for each run that was queued.

use rayon::prelude::*;
use weftline_model::{RegionId, TaskId, Time};
use weftline_store::{Grid, Interval, LogHistogram, Result, Trace};

/// A sum is kept for every this many times.
const STRIDE: usize = 256;

#[derive(Clone, Copy)]
struct Started {
    start: Time,
    id: TaskId,
    /// The time for which it ran, to seven digits.
    length: f32,
    /// The first region of its type's name.
    region: RegionId,
}

/// Rising times, whose sum up to any is quickly found.
struct Moments {
    times: Vec<Time>,
    sums: Vec<u128>,
}

impl Moments {
    fn new(mut times: Vec<Time>) -> Self {
        times.par_sort_unstable();
        let mut sums = vec![0];
        for chunk in times.chunks_exact(STRIDE) {
            sums.push(sums[sums.len() - 1] + chunk.iter().map(|&it| u128::from(it)).sum::<u128>());
        }
        Self { times, sums }
    }

    /// The time since each that is before `now`, summed.
    fn elapsed(&self, now: Time) -> u128 {
        let count = self.times.partition_point(|time| *time < now);
        let rest = self.times[count - count % STRIDE..count].iter().map(|&it| u128::from(it));
        count as u128 * u128::from(now) - self.sums[count / STRIDE] - rest.sum::<u128>()
    }
}

/// When tasks started, how long they ran, and when they were queued.
pub struct TaskTimes {
    tasks: Vec<Started>,
    queued: Moments,
    dequeued: Moments,
}

/// The tasks of one type that start in one column and are about as long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dot {
    /// The first region of the type's name.
    pub region: RegionId,
    /// The column.
    pub column: usize,
    /// The row.
    pub row: usize,
    /// How many they are.
    pub count: u64,
    /// The longest of them.
    pub longest: TaskId,
}

/// Tasks by start and length.
#[derive(Clone, Debug, Default)]
pub struct Scatter {
    /// The least length of each row, and of one after the last. They rise by one factor.
    pub edges: Vec<u64>,
    /// By column.
    pub dots: Vec<Dot>,
}

impl TaskTimes {
    /// Reads every task.
    pub fn of(trace: &Trace) -> Result<Self> {
        let (labels, names) = (trace.labels()?, crate::first_of_name(trace)?);
        let (mut tasks, mut queued, mut dequeued) = (Vec::new(), Vec::new(), Vec::new());
        trace.scan_tasks(|task| {
            let mut length = 0u64;
            for run in &task.runs {
                length = length.saturating_add(run.end.saturating_sub(run.start));
                queued.extend((run.eligible < run.start).then_some(run.eligible));
                dequeued.extend((run.eligible < run.start).then_some(run.start));
            }
            let (region, length) =
                (names[labels[task.label.index()].region.index()], length as f32);
            let first = task.runs.first();
            tasks.extend(first.map(|run| Started {
                start: run.start,
                id: task.id,
                length,
                region,
            }));
            Ok(())
        })?;
        tasks.par_sort_unstable_by_key(|task| task.start);
        Ok(Self { tasks, queued: Moments::new(queued), dequeued: Moments::new(dequeued) })
    }

    /// The mean number of tasks in each column that could have run, and waited for a thread.
    pub fn eligible(&self, grid: Grid) -> Vec<f32> {
        let until = |column| {
            let time = grid.edge(column);
            self.queued.elapsed(time) - self.dequeued.elapsed(time)
        };
        let sums: Vec<u128> = (0..=grid.columns).map(until).collect();
        sums.windows(2)
            .map(|pair| ((pair[1] - pair[0]) as f64 / grid.width as f64) as f32)
            .collect()
    }

    fn starting(&self, starts: Interval) -> &[Started] {
        let rest = &self.tasks[self.tasks.partition_point(|task| task.start < *starts.start())..];
        &rest[..rest.partition_point(|task| task.start <= *starts.end())]
    }

    /// Bins the tasks of the `wanted` regions that start in a grid, in up to `rows`.
    pub fn scatter(&self, grid: Grid, rows: usize, wanted: &[bool]) -> Scatter {
        let is_wanted = |task: &&Started| wanted[task.region.index()];
        let lengths = self.starting(grid.start..=grid.end()).par_iter().filter(is_wanted);
        let (least, most) = lengths
            .map(|task| (task.length, task.length))
            .reduce(|| (f32::MAX, 0.0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        if least > most {
            return Scatter::default();
        }
        let bucket = |length: f32| LogHistogram::bucket_of((length as u64).max(1));
        let (first, buckets) = (bucket(least), bucket(most) - bucket(least) + 1);
        let step = buckets.div_ceil(rows.max(1));
        let rows = buckets.div_ceil(step);
        let row_of: Vec<usize> = (0..buckets).map(|bucket| bucket / step).collect();
        let dots = (0..grid.columns).into_par_iter().flat_map_iter(|column| {
            let last = grid.edge(column + 1) - u64::from(column + 1 < grid.columns);
            let mut found: Vec<Vec<(Dot, f32)>> = vec![Vec::new(); rows];
            for task in self.starting(grid.edge(column)..=last).iter().filter(is_wanted) {
                let (row, region, longest) =
                    (row_of[bucket(task.length) - first], task.region, task.id);
                match found[row].iter_mut().find(|(dot, _)| dot.region == region) {
                    Some((dot, length)) => {
                        dot.count += 1;
                        if task.length > *length {
                            (dot.longest, *length) = (longest, task.length);
                        }
                    }
                    None => found[row]
                        .push((Dot { region, column, row, count: 1, longest }, task.length)),
                }
            }
            found.into_iter().flatten().map(|(dot, _)| dot)
        });
        let edge = |row| u64::try_from(LogHistogram::floor(first + row * step)).unwrap_or(u64::MAX);
        Scatter { edges: (0..=rows).map(edge).collect(), dots: dots.collect() }
    }
}
