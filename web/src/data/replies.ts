// Generated from crates/query and crates/page. To update: WEFTLINE_UPDATE=1 cargo test -p weftline-page --lib

export const TILE_PIXELS = 256;
export const MAX_TRACKS = 64;
export const MAX_ARROWS = 5000;
export const MAX_BINS = 400;
export const MAX_COLUMNS = 4096;
export const MAX_EVENTS_LISTED = 20;
export const MAX_TASKS_LISTED = 50;
export const MATRIX_SIDE = 64;
export const QUICK_EVENTS = 3000000;
export const MAX_EXPLAINED_EVENTS = 100000000;

export type Overview = { name: string, command: Array<string>,
/**
 * The batch job's id.
 */
job: string | null,
/**
 * Whether `run --profile` kept only statistics, so that there is no timeline.
 */
statisticsOnly: boolean,
/**
 * Whether its source counts how often a region was entered.
 */
countsCalls: boolean,
/**
 * Whether it records any of its threads' waits.
 */
tellsWaits: boolean, duration: number, complete: boolean, events: number, droppedEvents: number, tasks: number,
/**
 * Whether it has samples of call stacks.
 */
sampled: boolean,
/**
 * Its places, if its language has them.
 */
places: Places | null,
/**
 * The text of each scope that chose its events.
 */
scopes: Array<string>, warnings: Array<string>,
/**
 * Sentences about who was waiting for whom at the end.
 */
stuck: Array<string>,
/**
 * A sentence about the clocks, if there are several.
 */
clocks: string | null,
/**
 * The other tool's file that it was read from.
 */
source: Source | null, processes: Array<Process>, tracks: Array<Track>, regions: Array<Region>, counters: Array<Counter>,
/**
 * The names of the first thousand.
 */
communicators: Array<string>,
/**
 * The first thousand.
 */
tunings: Array<Tuning>, };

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
 * The call path, the innermost first, as functions and their places. It may be cut short.
 */
path: Array<[string, string]>,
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

export type Cause = "sender" | "receiver" | "member" | "finisher" | "holder" | "waker";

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
idle: Array<number>,
/**
 * The time for which each lived.
 */
elapsed: Array<number>,
/**
 * Those of the whole run.
 */
messages: number, warnings: Array<string>, };

export type RegionTime = { name: string,
/**
 * This and `longest` are null where the source does not hold them.
 */
calls: number | null, inclusive: number, exclusive: number, longest: number | null, };

/**
 * Both times are summed over the process's threads.
 */
export type ProcessTime = { number: number, world: number | null, elapsed: number, idle: number, };

export type Source = { format: string,
/**
 * Kinds of records that are not in the trace, with their counts.
 */
skipped: Array<[string, number]>,
/**
 * The same for those that broke the format's rules and were kept.
 */
repaired: Array<[string, number]>, };

export type Counter = { name: string, unit: string, process: number, };

export type Tuning = { title: string, process: number, settled: boolean, setPoint: number | null,
/**
 * How many times as good the chosen values are as the program's own.
 */
gain: number | null,
/**
 * The nanoseconds that it gained over the whole run, and their uncertainty.
 */
net: [number, number] | null,
/**
 * The same as shares of what the program's own values would have taken.
 */
netShare: [number, number] | null,
/**
 * The row of its objective's counter.
 */
objective: number | null, knobs: Array<Knob>, };

export type Knob = { name: string,
/**
 * The row of its counter.
 */
counter: number | null, start: number, chosen: number,
/**
 * The names of the values 0, 1 and so on, if they have any.
 */
choices: Array<string>, };

export type Progress = {
/**
 * Whether the run is still going.
 */
running: boolean,
/**
 * Whether loading the page again would show more.
 */
newer: boolean, };

export type Places = {
/**
 * Such as `place` or `locale`.
 */
noun: string, count: number,
/**
 * Whether the runtime tells when an activity is blocked, and what awaits it.
 */
tellsWaits: boolean, };

export type Activities = {
/**
 * In the order of their creation.
 */
drawn: Array<Drawn>,
/**
 * How many live in the range.
 */
count: number,
/**
 * Whether there are more than that, which were not looked at.
 */
more: boolean,
/**
 * Puts, gets and moves whose activity is not known.
 */
others: Array<Hop>,
/**
 * For each column, the bytes that set off in it.
 */
bytes: Array<number>, };

export type Drawn = { id: string,
/**
 * Such as `0-0`.
 */
name: string, region: number, parent: string | null,
/**
 * When it was created and last seen.
 */
start: number, end: number,
/**
 * Its runs as process, start and end. Those within a column of one another are one.
 */
busy: Array<[number, number, number]>,
/**
 * Its waits as process, start, end and region, but for those much shorter than a column.
 */
blocked: Array<[number, number, number, number]>, moves: Array<Hop>, };

/**
 * Both ends are a process and a time.
 */
export type Hop = { region: number, from: [number, number], to: [number, number], bytes: number, };

export type Activity = { id: string, name: string, statement: Statement, created: Point,
/**
 * Where its first run began.
 */
start: Point | null,
/**
 * `null` if it never ended.
 */
end: Point | null, executing: number, blocked: number, moves: number, bytes: number, parent: Kin | null, finish: Finish | null,
/**
 * From its `finish` to its own statement, as function, file and line.
 */
chain: Array<[string, string, number]>, wait: Blocked | null, transfer: Transfer | null, };

export type Statement = { entry: Entry, class: string, method: string, };

/**
 * Another activity.
 */
export type Kin = { id: string, name: string, region: number, end: Point | null, };

export type Finish = { region: number,
/**
 * The activity that waits in it, and from when.
 */
owner: Kin | null, since: number, };

export type Blocked = { statement: Statement, start: Point, end: number,
/**
 * For a `finish`, how many activities it awaited.
 */
awaited: number | null,
/**
 * Whether there may be more.
 */
more: boolean,
/**
 * The last of them to end.
 */
straggler: Kin | null,
/**
 * How long after the one before it.
 */
margin: number | null, };

export type Transfer = { kind: string, statement: Statement, from: Point, to: Point | null,
/**
 * Each variable with its bytes, the largest first.
 */
cargo: Array<[string, number]>, };

export type Alike = {
/**
 * Of processes, the largest first.
 */
groups: Array<Array<number>>, odd: Array<Odd>, };

export type Odd = { process: number,
/**
 * The place of the group that it is nearest to.
 */
group: number,
/**
 * The state in which it differs most from that group, or `null` for none.
 */
region: number | null,
/**
 * How much more, or if negative less, as a share of its time.
 */
excess: number, };

export type Band = { region: number,
/**
 * Track, arrival and departure.
 */
members: Array<[number, number, number]>, };

export type Blame = {
/**
 * Those that are not idle. Shares are of these.
 */
samples: number, idle: number, unattributed: number, notes: Array<string>,
/**
 * Those with any access or blame, each followed by its fields.
 */
variables: Array<BlamedVariable>,
/**
 * The most own samples first.
 */
functions: Array<SampledFunction>,
/**
 * Each after its parent: the parent's place, the function's, own samples, and all.
 * The first is the root, and has no function.
 */
paths: Array<[number, number, number, number]>,
/**
 * The variable's blame set, or else the function's sampled lines.
 */
files: Array<MarkedFile>,
/**
 * `null` where the range has too many events.
 */
buffers: Array<SentBuffer> | null, };

export type BlamedVariable = { id: number, parent: number | null, name: string, kind: string, context: string, parameter: boolean, access: number,
/**
 * The part of that which writes.
 */
writes: number,
/**
 * `null` if its binary has no IR.
 */
blame: number | null, exclusive: number | null,
/**
 * The least and the greatest share of one process's samples, each with that process's number.
 * It is of its blame, or else of its access.
 */
spread: [[number, number], [number, number]] | null, };

export type SampledFunction = { name: string, own: number, inclusive: number, };

export type MarkedFile = { name: string,
/**
 * Why its lines have no text, as a sentence.
 */
missing: string | null,
/**
 * Each a number, a text, and its samples if it is marked and not just beside one that is.
 */
lines: Array<[number, string, number | null]>, };

export type SentBuffer = { name: string, context: string, sends: number, bytes: number, waiting: number, };

export type Series = { start: number,
/**
 * Of a column.
 */
width: number,
/**
 * The last value before the first column.
 */
before: number | null,
/**
 * Each column that has any: its place, the least, the greatest and the last.
 */
values: Array<[number, number, number, number]>, };

export type Listing = { count: number,
/**
 * The greatest first.
 */
items: Array<Event>,
/**
 * False where there may be greater ones than these.
 */
greatest: boolean, };

/**
 * It has either a span or a link.
 */
export type Event = {
/**
 * Its place in the order of time: four numbers, with dots between.
 */
key: string, value: number, span: Place | null, link: Link | null, };

export type Place = { track: number,
/**
 * `null` for an instant.
 */
lane: number | null, region: number, start: number, end: number, };

export type Lights = {
/**
 * In the order of their tracks.
 */
tracks: Array<LitRow>, links: Array<Link>,
/**
 * Whether those are only some.
 */
thinned: boolean, };

export type LitRow = {
/**
 * Spans of about two columns or more: lane, region, start, end.
 */
spans: Array<[number, number, number, number]>,
/**
 * The stretches that hold shorter ones, to within three columns.
 */
stretches: Array<[number, number]>, };

export type Findings = { duration: number,
/**
 * Whether the trace shows that there is nothing worth fixing.
 */
healthy: boolean,
/**
 * Why it cannot show that.
 */
unknowns: Array<string>, findings: Array<Finding>, caveats: Array<string>,
/**
 * The critical path's longest stretches, in order.
 */
path: Array<Stretch>,
/**
 * How many it has in all.
 */
legs: number,
/**
 * The culprits, and then the functions and regions with the most of the critical path.
 */
regions: Array<string>, };

export type Finding = { message: string, advice: string, gain: number,
/**
 * Whether that is only the most that a fix can gain.
 */
bound: boolean,
/**
 * What to ask `what-if` about: its function if that was seen, and otherwise its region.
 */
region: string, start: number, end: number,
/**
 * A delay, and then the waits that it caused, each by the one before.
 */
chain: Array<Stretch>, };

export type Stretch = { track: number, start: number, end: number, };

export type Flame = {
/**
 * Each after its parent: the parent's place, the region, calls, own time, and all time.
 * The first is the root, and has no region.
 */
frames: Array<[number, number, number, number, number]>,
/**
 * Whether there were too many paths to tell all apart.
 */
cut: boolean, };

/**
 * What one track ran. Of each sample's stack, the innermost function of the program's own counts.
 */
export type Functions = {
/**
 * The samples in a column of this width were taken together.
 */
width: number, names: Array<string>,
/**
 * In order: start, end, the samples' weight, and the heaviest names' places with their weights.
 */
stretches: Array<[number, number, number, Array<[number, number]>]>, };

export type WallClock = {
/**
 * Each has a name. A wait or a remainder has its state too, such as `io` or `preempted`.
 */
frames: Array<[string, string | null]>,
/**
 * Each after its parent: the parent's place, the frame's, own time, and all time.
 * The first is the root, and has no frame.
 */
paths: Array<[number, number, number, number]>,
/**
 * The time that has no whole stack.
 */
noStack: number, };

export type Histogram = {
/**
 * The least value of each bin, and of one after the last. Empty if there are no values.
 */
edges: Array<number>, counts: Array<number>,
/**
 * Whether the edges had to be those of the summaries' buckets, which are 4% wide.
 */
coarse: boolean,
/**
 * The bottom 1% and 5%, and the top 5% and 1%: the least value, the greatest, how many.
 */
tails: Array<[number, number, number]>, };

export type Matrix = {
/**
 * How many senders a row has, and how many receivers a column.
 */
step: number,
/**
 * Row, column, messages and bytes.
 */
cells: Array<[number, number, number, number]>, };

/**
 * Each list has the mean number of threads in each column.
 */
export type Mix = { start: number,
/**
 * Of a column.
 */
width: number, threads: number,
/**
 * How many of them were read. If not all, the figures are scaled up from these.
 */
sampled: number,
/**
 * By the first region of a name.
 */
states: Array<[number, Array<number>]>,
/**
 * In the states that are not listed.
 */
other: Array<number>,
/**
 * In no state.
 */
running: Array<number>,
/**
 * Workers in no state.
 */
idle: Array<number>, };

export type Scatter = { start: number,
/**
 * Of a column.
 */
width: number,
/**
 * The least length of each row, and of one after the last.
 */
edges: Array<number>,
/**
 * Region, column, row, how many tasks, and the id of the longest.
 */
dots: Array<[number, number, number, number, string]>, };

export type Eligible = { start: number, width: number,
/**
 * The mean number of tasks in each column that waited for a thread.
 */
tasks: Array<number>, };

export type Graph = {
/**
 * Whether it is of the whole run, whatever was asked.
 */
whole: boolean,
/**
 * Name, how many tasks, and their time executing and queued.
 */
types: Array<[string, number, number, number]>,
/**
 * Kind, the places of two types, and how many links.
 */
edges: Array<[string, number, number, number]>, };

export type Text = {
/**
 * The number of the first of the lines.
 */
first: number, lines: Array<string>,
/**
 * Why there are none, as a sentence.
 */
missing: string | null,
/**
 * Whether the file was changed after the run began.
 */
newer: boolean, };

/**
 * All that an exported page knows.
 */
export type Contents = { overview: Overview, start: number, end: number,
/**
 * Spans shorter than this may be only in cells. `null` if all is there.
 */
coarse: number | null,
/**
 * By label, with no arguments.
 */
entries: Array<Entry>,
/**
 * `null` for one that was not chosen.
 */
tracks: Array<KeptTrack | null>, arrows: Array<Arrow>,
/**
 * For each of them, its communicator's row.
 */
communicators: Array<number | null>,
/**
 * With all their members, and their communicators' rows.
 */
syncs: Array<[Sync, number | null]>, tasks: Array<KeptTask>, counters: Array<Series>,
/**
 * By file.
 */
texts: Array<[string, Text]>, saved: Saved, };

export type KeptTrack = {
/**
 * Lane, label, start, length, and more if there is any.
 */
spans: Array<[number, number, number, number, KeptSpan | null]>,
/**
 * Of the others: lane, region, start, length, the time that they fill, the longest.
 */
cells: Array<[number, number, number, number, number, number]>,
/**
 * Label, time, and how many stand there.
 */
instants: Array<[number, number, number]>,
/**
 * The arguments of instants, by their places.
 */
notes: Array<[number, Array<[string, string]>]>,
/**
 * Each call path's parent and region. The first is the root.
 */
paths: Array<[number, number]>,
/**
 * Path, start, length, the time for which it was the whole path, the calls that began.
 */
slices: Array<[number, number, number, number, number]>, };

export type KeptSpan = { finished: boolean, task: string | null, arguments: Array<[string, string]>, related: Related | null, };

export type KeptTask = { id: string, label: number, parent: string | null, depth: number, scope: string | null, created: Point, end: Point | null,
/**
 * Waiting, eligible and executing.
 */
times: [number, number, number], runs: Array<Run>, };

export type Related = {
/**
 * Places among the arrows.
 */
links: Array<number>, moreLinks: boolean, syncs: Array<number>, moreSyncs: boolean, idle: number | null, wait: Wait | null, };

/**
 * All are of the whole of what was exported.
 */
export type Saved = { profile: Profile, alike: Alike, graph: Graph,
/**
 * Left out of a profile's page.
 */
wallClock: WallClock | null,
/**
 * By track, in ever narrower columns.
 */
functions: Array<Array<Functions>>,
/**
 * Left out of a large trace's page, and of one with only some processes.
 */
findings: Findings | null,
/**
 * For each of their regions.
 */
predictions: Array<Array<number>>,
/**
 * The rest is for a coarse page. These are by measure, and by a state's first region.
 */
histograms: Array<[string, number | null, Histogram]>, mix: Mix | null, matrix: Matrix | null, scatter: Scatter | null, eligible: Eligible | null, };
