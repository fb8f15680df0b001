/** The details of spans, instants and tasks, from what the page holds. */

import { greatest, least } from "d3-array";
import {
  type KeptTask,
  type Link,
  type Listed,
  MAX_TASKS_LISTED,
  type Relative,
  type Span,
} from "../replies";
import type { Probe, Source } from "../source";
import type { Activity, Kept } from "./kept";

/** Of a larger collective, the details list the latest and the one who asks. */
const MAX_MEMBERS = 256;

type Details = Pick<Source, "span" | "run" | "instant" | "task" | "awaited" | "text">;

export function detailsOf(kept: Kept): Details {
  const { entries, arrows, syncs, tasks, texts, coarse } = kept.contents;
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const entryOf = (label: number, values: [string, string][] = []) => ({
    region: entries[label]?.region ?? 0,
    site: entries[label]?.site ?? null,
    path: entries[label]?.path ?? [],
    arguments: values,
  });
  const near = ({ track, time, tolerance }: Probe) =>
    (kept.activities[track] ?? []).filter(
      (it) => it.start <= time + tolerance && it.end >= time - tolerance,
    );

  function describe(span: Activity | undefined): Span | null {
    if (!span) return null;
    const { track, lane, start, end, label, more } = span;
    const { links = [], syncs: own = [], ...related } = more?.related ?? {};
    return {
      ...{ track, lane: lane ?? 0, start, end, finished: more?.finished ?? true },
      ...{ entry: entryOf(label, more?.arguments), task: more?.task ?? null },
      ...{ idle: null, wait: null, moreLinks: false, moreSyncs: false, ...related },
      links: links.flatMap((place) => arrows[place]?.link ?? []),
      syncs: own
        .flatMap((place) => syncs[place]?.[0] ?? [])
        .map((it) => ({
          ...it,
          members: it.members.filter((m, at) => at < MAX_MEMBERS || m.track === track),
        })),
    };
  }

  const startOf = ({ runs: [first] }: KeptTask) =>
    first ? { track: first.track, time: first.start } : null;
  const relative = (task: KeptTask): Relative => ({
    ...{ id: task.id, region: entryOf(task.label).region, created: task.created },
    ...{ start: startOf(task), end: task.end, executing: task.times[2] },
  });
  const find = (id: string | null) => {
    const task = id === null ? undefined : byId.get(id);
    return task ? relative(task) : null;
  };
  const listed = <T>(all: T[], first = 0, more = coarse !== null): Listed<T> => ({
    items: all.slice(first, first + MAX_TASKS_LISTED),
    count: all.length,
    more,
  });
  const linksWith = (has: (link: Link) => boolean) => arrows.map(({ link }) => link).filter(has);
  const NEVER = Number.MAX_VALUE;

  return {
    async span(probe, lane) {
      const spans = near(probe).filter((it) => it.lane !== null && it.lane === (lane ?? it.lane));
      const holds = ({ start, end }: Activity) =>
        +(start <= probe.time && probe.time <= end && end - start >= probe.tolerance);
      const length = ({ start, end }: Activity) => end - start;
      const better = (a: Activity, b: Activity) =>
        (a.lane ?? 0) - (b.lane ?? 0) || holds(a) - holds(b) || length(a) - length(b);
      return describe(greatest(spans, better));
    },

    async run(task, point) {
      const runs = near({ ...point, tolerance: 0 }).filter((it) => it.more?.task === task);
      return describe(
        least(
          runs.filter((it) => it.start === point.time),
          (it) => it.lane,
        ),
      );
    },

    async instant(probe) {
      const instants = near(probe).filter((it) => it.lane === null);
      const found = least(instants, (it) => Math.abs(it.start - probe.time));
      if (!found) return null;
      return {
        track: found.track,
        time: found.start,
        entry: entryOf(found.label, found.more?.arguments),
      };
    },

    async task(id, at = 0) {
      const task = byId.get(id);
      if (!task) return null;
      const { depth, created, end, runs, scope } = task;
      const [waiting, eligible, executing] = task.times;
      const inputs = linksWith((link) => link.toTask === id);
      inputs.sort((a, b) => (b.from?.time ?? NEVER) - (a.from?.time ?? NEVER));
      const dependents = linksWith((link) => link.fromTask === id);
      dependents.sort((a, b) => (a.to?.time ?? NEVER) - (b.to?.time ?? NEVER));
      const children = tasks
        .filter((it) => it.parent === id)
        .sort((a, b) => a.created.time - b.created.time);
      const [join] = (scope !== null && syncs.find(([sync]) => sync.scope === scope)) || [];
      const member = join?.members.find(({ track }) => track === created.track) ?? join?.members[0];
      const begun = runs.filter((run) => run.start <= at).length;
      const first = Math.max(
        0,
        Math.min(begun - MAX_TASKS_LISTED / 2, runs.length - MAX_TASKS_LISTED),
      );
      return {
        ...{ id, entry: entryOf(task.label), depth, created, start: startOf(task), end },
        ...{
          waiting,
          eligible,
          executing,
          runs: listed(runs, first, false),
          parent: find(task.parent),
        },
        children: listed(children.map(relative)),
        inputs: listed(inputs.map((link) => ({ link, task: find(link.fromTask) }))),
        dependents: listed(dependents.map((link) => ({ link, task: find(link.toTask) }))),
        join:
          join && member
            ? {
                region: join.region,
                track: member.track,
                arrived: member.arrived,
                left: member.left,
              }
            : null,
      };
    },

    async awaited(scope) {
      const awaited = tasks.filter((task) => task.scope === scope);
      return listed(
        awaited.sort((a, b) => (b.end?.time ?? NEVER) - (a.end?.time ?? NEVER)).map(relative),
      );
    },

    text: async ({ file }) =>
      texts.find(([name]) => name === file)?.[1] ?? {
        ...{ first: 1, lines: [], newer: false },
        missing: "This page does not hold the file. Export it with --source-root FOLDER.",
      },
  };
}
