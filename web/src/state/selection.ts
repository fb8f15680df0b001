import type {
  Activity,
  Arrow,
  Event,
  Instant,
  Link,
  Listed,
  Member,
  Point,
  Relative,
  Span,
  Task,
} from "../data/replies";
import { MAX_ARROWS } from "../data/replies";
import type { Probe, Source } from "../data/source";
import { joinsTasks } from "../data/links";
import type { Range } from "../math";

/** Something that the user pointed at, before it is looked up. */
export type Target =
  | { kind: "span"; probe: Probe; lane?: number }
  | { kind: "instant"; probe: Probe }
  | { kind: "arrow"; arrow: Arrow }
  /** Its last run that had begun `at` that time, or else its first. */
  | { kind: "task"; id: string; at?: number | undefined }
  /** With its wait or its move that began `at` that time. */
  | { kind: "activity"; id: string; at?: number | undefined }
  /** The link with these ends. */
  | { kind: "link"; from: Point | null; to: Point | null }
  | RowSelection;

/** A thread's own row. */
export interface RowSelection {
  kind: "row";
  track: number;
}

export interface SpanSelection {
  kind: "span";
  span: Span;
  /** The task that it is a run of, or lies in. */
  task: Task | null;
  /** What it awaited, if it is a join. */
  awaited: Listed<Relative> | null;
}

export type Selection =
  | SpanSelection
  | RowSelection
  /** One that has no run to show. */
  | { kind: "task"; task: Task }
  | { kind: "activity"; activity: Activity }
  | { kind: "instant"; instant: Instant }
  | { kind: "arrow"; arrow: Arrow; sender: Span | null; receiver: Span | null };

/** The deepest span that runs at a point. */
export function spanTarget({ track, time }: Point): Target {
  return { kind: "span", probe: { track, time, tolerance: 0 } };
}

/** The join or collective that a thread was in. Another span may end just as that begins. */
export function arrivalTarget(visit: { track: number; arrived: number; left: number }): Target {
  return spanTarget({ track: visit.track, time: Math.min(visit.arrived + 1, visit.left) });
}

/** A link ends as its call returns, which is just outside that call. */
function justBefore({ track, time }: Point): Point {
  return { track, time: time - 1 };
}

/** Moments inside the spans that a link joins. One of tasks leads from a run's end to a start. */
export function insideEnds({ from, to }: Pick<Link, "from" | "to">, ofTasks: boolean) {
  return ofTasks
    ? { from: from && justBefore(from), to: to && { ...to, time: to.time + 1 } }
    : { from, to: to && justBefore(to) };
}

async function withTasks(source: Source, span: Span, known?: Task): Promise<SpanSelection> {
  const [sync, ...others] = span.syncs;
  const own = (member: Member) => member.arrived === span.start && member.left === span.end;
  const scope = others.length === 0 && sync?.members.some(own) ? sync.scope : null;
  const [task, awaited] = await Promise.all([
    known ?? (span.task === null ? null : source.task(span.task, span.start)),
    scope === null ? null : source.awaited(scope),
  ]);
  return { kind: "span", span, task, awaited };
}

export async function lookUp(source: Source, target: Target): Promise<Selection | null> {
  switch (target.kind) {
    case "row":
      return target;
    case "link": {
      const time = (target.from ?? target.to)?.time ?? 0;
      const arrows = await source.arrows({ start: time, end: time }, MAX_ARROWS);
      const same = (a: Point | null, b: Point | null) =>
        a?.track === b?.track && a?.time === b?.time;
      const arrow = arrows.find(
        ({ link }) => same(link.from, target.from) && same(link.to, target.to),
      );
      return arrow ? lookUp(source, { kind: "arrow", arrow }) : null;
    }
    case "span": {
      const span = await source.span(target.probe, target.lane);
      return span && withTasks(source, span);
    }
    case "task": {
      const task = await source.task(target.id, target.at);
      if (!task) return null;
      const runs = task.runs.items;
      const run = runs.findLast(({ start }) => start <= (target.at ?? -1)) ?? runs[0];
      const span = run && (await source.run(task.id, { track: run.track, time: run.start }));
      return span ? withTasks(source, span, task) : { kind: "task", task };
    }
    case "activity": {
      const activity = await source.activity(target.id, target.at);
      return activity && { kind: "activity", activity };
    }
    case "instant": {
      const instant = await source.instant(target.probe);
      return instant && { kind: "instant", instant };
    }
    case "arrow": {
      const { from, to } = insideEnds(target.arrow.link, joinsTasks(target.arrow.link));
      const at = (point: Point | null) => point && source.span({ ...point, tolerance: 0 });
      const [sender, receiver] = await Promise.all([at(from), at(to)]);
      return { ...target, sender, receiver };
    }
  }
}

function endsOf({ from, to }: Link): Point[] {
  return [from, to].filter((point) => point !== null);
}

/** Leads to what a search found. */
export function eventTarget({ span, link }: Event): Target | null {
  if (!span) return link && { kind: "arrow", arrow: { link, count: 1 } };
  const probe = { track: span.track, time: Math.floor((span.start + span.end) / 2), tolerance: 0 };
  return span.lane === null ? { kind: "instant", probe } : { kind: "span", probe, lane: span.lane };
}

/**
 * What a task's run had to wait for last: its latest input, or else its spawn. That is where to
 * look for why it began no sooner.
 */
export function lastInput(selection: Selection | null): Target | null {
  if (selection?.kind !== "span" && selection?.kind !== "task") return null;
  const { task } = selection;
  if (!task) return null;
  const now = selection.kind === "span" ? selection.span.start : Infinity;
  const input = task.inputs.items.find(({ link }) => (link.to?.time ?? 0) <= now);
  const point = input?.link.from;
  if (point && (point.time >= task.created.time || !task.parent)) {
    return input.task ? { kind: "task", id: input.task.id, at: point.time - 1 } : spanTarget(point);
  }
  return task.parent && { kind: "task", id: task.parent.id, at: task.created.time };
}

/** Where a selection is. A row is wherever the `view` is. */
export function placeOf(selection: Selection, view: Range): Range & { track: number | undefined } {
  switch (selection.kind) {
    case "row":
      return { ...view, track: selection.track };
    case "span":
      return selection.span;
    case "activity": {
      const { wait, transfer, created, start, end } = selection.activity;
      const first = wait?.start ?? transfer?.from ?? start ?? created;
      const last = wait?.end ?? (transfer ? transfer.to : end)?.time ?? first.time;
      return { track: first.track, start: first.time, end: last };
    }
    case "task":
    case "instant": {
      const { track, time } =
        selection.kind === "task" ? selection.task.created : selection.instant;
      return { track, start: time, end: time };
    }
    case "arrow": {
      const ends = endsOf(selection.arrow.link);
      const times = ends.map((end) => end.time);
      return { track: ends[0]?.track, start: Math.min(...times), end: Math.max(...times) };
    }
  }
}
