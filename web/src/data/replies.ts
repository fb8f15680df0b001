// Generated from crates/server. To update: WEFTLINE_UPDATE=1 cargo test -p weftline-server --lib

export const TILE_PIXELS = 256;
export const MAX_TRACKS = 64;
export const MAX_ARROWS = 5000;

export type Overview = { name: string, command: Array<string>,
/**
 * The batch job's id.
 */
job: string | null,
/**
 * Whether `run --profile` kept only statistics, so that there is no timeline.
 */
statisticsOnly: boolean, duration: number, complete: boolean, events: number, droppedEvents: number, tasks: number, warnings: Array<string>,
/**
 * The other tool's file that it was read from.
 */
source: Source | null, processes: Array<Process>, tracks: Array<Track>, regions: Array<Region>, };

export type Process = {
/**
 * Its rank, where it has a world.
 */
number: number, world: number | null, name: string, host: string, pid: number, complete: boolean,
/**
 * The names and values of the variables that bear on its speed.
 */
settings: Array<[string, string]>, };

export type Track = { process: number, name: string, tid: number, start: number, end: number,
/**
 * The lanes that tiles hold.
 */
lanes: number,
/**
 * The deeper lanes that tiles leave out.
 */
omittedLanes: number,
/**
 * Whether it exists to run tasks, and so is idle when it is in no state.
 */
worker: boolean,
/**
 * False for a row of work that is bound to no thread, or of a device.
 */
thread: boolean,
/**
 * The processors that it could run on, as ranges with both ends.
 */
cpus: Array<[number, number]>, numaNode: number | null, };

export type Region = { name: string, category: string, waits: boolean,
/**
 * The user's choice, as 0xRRGGBB.
 */
colour: number | null,
/**
 * Whether it is a type of task.
 */
task: boolean, };

/**
 * A track's pixels of 2^level ns. Times count from the tile's start.
 */
export type Tile = {
/**
 * Spans of a pixel or more, clipped: lane, region, start, end, whether it begins here.
 */
bars: Array<[number, number, number, number, boolean]>,
/**
 * Shorter spans: lane, pixel, region, the time that they fill, the longest of them.
 */
cells: Array<[number, number, number, number, number]>,
/**
 * Instants: region, time, how many share the pixel.
 */
marks: Array<[number, number, number]>, };

export type Arrow = { link: Link,
/**
 * How many links it stands for, itself included.
 */
count: number, };

export type Link = { kind: string, from: Point | null, to: Point | null,
/**
 * The process at the missing end.
 */
peer: number | null, bytes: number,
/**
 * As text, since a JavaScript number cannot hold every tag.
 */
tag: string | null, communicator: string | null, region: number | null,
/**
 * When the receiver asked for it.
 */
posted: number | null, ambiguous: boolean,
/**
 * The ids of the tasks at its ends.
 */
fromTask: string | null, toTask: string | null, };

export type Point = { track: number, time: number, };

export type Entry = { region: number,
/**
 * The call site, or else where the region is declared.
 */
site: Site | null,
/**
 * Names and values.
 */
arguments: Array<[string, string]>, };

/**
 * What is not known is empty or 0.
 */
export type Site = { function: string, file: string, line: number, module: string, address: number, };

export type Instant = { track: number, time: number, entry: Entry, };

export type Span = { track: number, lane: number, start: number, end: number,
/**
 * False if it was never left.
 */
finished: boolean, entry: Entry,
/**
 * The id of the task that it is a run of, or lies in.
 */
task: string | null,
/**
 * Of a waiting span that holds others, the time in which its thread did no work.
 */
idle: number | null,
/**
 * Those of tasks are left to `api/task`.
 */
links: Array<Link>, moreLinks: boolean, syncs: Array<Sync>, moreSyncs: boolean, wait: Wait | null, };

export type Sync = { kind: string, region: number,
/**
 * Names the tasks that it awaited, if it is one that awaits tasks.
 */
scope: string | null, communicator: string | null,
/**
 * The root's process.
 */
root: number | null,
/**
 * How many came.
 */
size: number, firstArrival: number,
/**
 * The bytes that all members contributed.
 */
bytes: number,
/**
 * Last arrival first. Of a large collective, the latest ones and the one who asked.
 */
members: Array<Member>, };

export type Member = { track: number, arrived: number, left: number, sent: number, received: number, };

export type Task = { id: string,
/**
 * Its type and spawn site.
 */
entry: Entry, depth: number, created: Point,
/**
 * Where its first run began.
 */
start: Point | null,
/**
 * `null` if it never completed.
 */
end: Point | null, waiting: number, eligible: number, executing: number, runs: Listed<Run>, parent: Relative | null, children: Listed<Relative>,
/**
 * The dependencies and wakes that lead to it, latest first.
 */
inputs: Listed<Relation>,
/**
 * Those that lead from it.
 */
dependents: Listed<Relation>, join: Join | null, };

/**
 * Some items of a list.
 */
export type Listed<T> = { items: Array<T>,
/**
 * How long the list is.
 */
count: number,
/**
 * Whether it may be longer than that.
 */
more: boolean, };

export type Run = { track: number, eligible: number, start: number, end: number, };

/**
 * Another task, in brief.
 */
export type Relative = { id: string, region: number, created: Point,
/**
 * Where its first run began.
 */
start: Point | null, end: Point | null, executing: number, };

export type Relation = { link: Link,
/**
 * The task at the other end, if that is a task.
 */
task: Relative | null, };

/**
 * The join or barrier that awaited a task, as the thread that created the task saw it, or
 * else its first member.
 */
export type Join = { region: number, track: number, arrived: number, left: number, };

export type Wait = {
/**
 * Who was late.
 */
track: number,
/**
 * When it turned up. The wait began with the span.
 */
until: number, cause: Cause, };

export type Cause = "sender" | "receiver" | "member" | "finisher";

export type Profile = {
/**
 * One row a name.
 */
regions: Array<RegionTime>,
/**
 * The names that instants have.
 */
instants: Array<string>, processes: Array<ProcessTime>,
/**
 * The idle time of each track.
 */
idle: Array<number>, messages: number, warnings: Array<string>, };

export type RegionTime = { name: string, calls: number, inclusive: number, exclusive: number, longest: number, };

/**
 * Both times are summed over the process's threads.
 */
export type ProcessTime = { number: number, world: number | null, elapsed: number, idle: number, };
